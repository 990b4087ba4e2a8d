import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as reference

from ml.metrics import figures, measure
from ml.uncertainty import estimate, resamples


@given(st.integers(0, 2**31), st.integers(2, 5))
def test_figures_agree_with_scikit_learn(seed, count):
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(count), random.integers(count, size=40)])
    points = random.normal(size=(10, count))[random.integers(10, size=len(labels))]  # With ties.
    predicted, chances = points.argmax(1), softmax(points, axis=1)

    found = measure([str(n) for n in range(count)], labels, points)

    scores = chances[:, 1] if count == 2 else chances
    assert found.auc == pytest.approx(reference.roc_auc_score(labels, scores, multi_class="ovr"))
    assert found.balanced_accuracy == pytest.approx(
        reference.balanced_accuracy_score(labels, predicted)
    )
    assert list(found.recall.values()) == pytest.approx(
        reference.recall_score(labels, predicted, average=None)
    )
    assert found.confusion == reference.confusion_matrix(labels, predicted).tolist()


def test_figures_that_the_images_cannot_give_are_none():
    found = measure(["a", "b"], np.array([0, 0]), np.eye(2), np.array([np.nan, np.nan]))
    assert (found.auc, found.evidence_outside) == (None, None)
    assert found.recall == {"a": 0.5, "b": None}


@given(st.integers(0, 2**31))
def test_counting_an_image_several_times_is_the_same_as_repeating_it(seed):
    random = np.random.default_rng(seed)
    labels, points = np.arange(30) % 3, random.integers(3, size=(30, 3)).astype(float)
    outside = np.where(random.random(30) < 0.2, np.nan, random.random(30))
    counts = np.append([1, 1, 1], random.integers(4, size=27))

    counted = figures(labels, points, outside, counts[None].astype(float))

    repeated = measure("abc", *(each.repeat(counts, axis=0) for each in (labels, points, outside)))
    assert {name: value for name, (value,) in counted.items()} == pytest.approx(
        {name: getattr(repeated, name) for name in counted}
    )


@pytest.mark.parametrize("images_a_lesion", [1, 4])
def test_an_interval_matches_the_normal_one_and_more_images_of_a_lesion_do_not_narrow_it(
    images_a_lesion,
):
    lesions = np.arange(400).repeat(images_a_lesion)
    labels, is_right = lesions % 2, lesions % 10 < 8
    points = np.eye(2)[np.where(is_right, labels, 1 - labels)]

    found = estimate(figures(labels, points, None, resamples(lesions))["balanced_accuracy"])

    margin = 1.96 * np.sqrt(0.8 * 0.2 / 400)
    assert (found.low, found.value, found.high) == pytest.approx(
        (0.8 - margin, 0.8, 0.8 + margin), abs=0.006
    )
