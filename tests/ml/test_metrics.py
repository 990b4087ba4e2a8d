import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as reference

from ml.metrics import measure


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
