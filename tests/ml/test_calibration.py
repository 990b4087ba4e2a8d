import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from ml import calibration, metrics
from ml.prototypes.explanation import alike_groups, softmax

seeds = st.integers(0, 2**32 - 1)


def truthful(seed, count, classes):
    """Labels that are drawn by the probabilities of their points."""
    chance = np.random.default_rng(seed)
    points = chance.normal(0, 1.5, (count, classes))
    return points, (points + chance.gumbel(size=points.shape)).argmax(1)


@pytest.mark.parametrize(("classes", "boast"), [(2, 3), (7, 0.5)])
def test_scaling_undoes_a_boast_however_rare_a_class_is(classes, boast):
    points, labels = truthful(0, 20_000, classes)
    kept = (labels > 0) | (np.arange(len(labels)) % 5 == 0)
    scale = calibration.fit_scale(boast * points[kept], labels[kept])
    assert scale * boast == pytest.approx(1, abs=0.05)


def test_a_few_right_answers_do_not_make_a_model_certain():
    points, labels = np.tile(np.eye(2), (3, 1)), np.array([0, 1] * 3)
    assert 0.75 < softmax(points * calibration.fit_scale(points, labels)).max() < 0.95


def test_one_class_alone_calibrates_nothing():
    assert calibration.fit_scale(np.tile([1.0, 0], (50, 1)), np.zeros(50, int)) is None


@given(seeds, st.integers(2, 4), st.floats(0.01, 1))
def test_an_offset_catches_the_share_and_no_image_more(seed, classes, recall):
    points, labels = truthful(seed, 80, classes)
    label = labels[0]
    offset = calibration.offset_for(points, labels, label, recall)
    caught = ((points + offset).argmax(1) == label)[labels == label]
    assert caught.sum() == math.ceil(round(recall * len(caught), 6))
    assert np.flatnonzero(offset).tolist() == [label]


@given(seeds)
def test_the_calibration_error_is_that_of_a_plain_loop(seed):
    points, labels = truthful(seed, 60, 3)
    probabilities, gaps = softmax(2 * points), [0.0] * 10
    for row, label in zip(probabilities, labels, strict=True):
        weight = 1 / len(set(labels)) / list(labels).count(label)
        gaps[min(int(10 * max(row)), 9)] += weight * (max(row) - (row.argmax() == label))
    bins = calibration.reliability(probabilities, labels, calibration.balancing_weights(labels))
    assert calibration.calibration_error(bins) == pytest.approx(sum(map(abs, gaps)))


@given(seeds)
def test_the_roc_curve_is_scikit_learns(seed):
    points, labels = truthful(seed, 60, 2)
    scores = metrics.log_odds(points, 1).round()
    theirs = roc_curve(labels, scores, drop_intermediate=False)[:2]
    assert metrics.roc(labels == 1, scores) == pytest.approx(np.transpose(theirs))


def test_prototypes_that_rise_and_fall_together_are_grouped():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 200))
    columns = [first, second, 3 * first + 0.1 * noise, -first, np.ones(200), first + noise]
    assert alike_groups(np.transpose(columns)) == [[0, 2], [1], [3], [4], [5]]
