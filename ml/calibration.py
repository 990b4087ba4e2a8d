"""From points to probabilities that can be taken at their word, and to a chosen threshold."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from ml.metrics import Floats, Integers

BINS = 10
# A model that is worse than guessing would otherwise be scaled until no points could be read.
_MOST_SCALE = 10
_MARGIN = 1e-3


@dataclass(frozen=True)
class OperatingPoint:
    class_name: str
    recall: float


@dataclass(frozen=True)
class Bin:
    """The predictions that were about equally sure."""

    images: int
    confidence: float
    accuracy: float
    share: float


def balancing_weights(labels: Integers) -> Floats:
    """They add up to 1, and to the same for each class."""
    weights: Floats = 1 / np.bincount(labels)[labels]
    return weights / weights.sum()


def fit_scale(points: Floats, labels: Integers) -> float | None:
    """The factor on `points` (N, K) that makes the labels likeliest, with classes weighted alike.

    A standard normal prior on its logarithm keeps a few images, all called right, from making
    the model certain. None with one class, which would reward any leaning towards it.
    """
    if len(np.unique(labels)) < 2:
        return None
    weights, own = len(labels) * balancing_weights(labels), points[np.arange(len(labels)), labels]

    def loss(logarithm: float) -> float:
        scale = math.exp(logarithm)
        surprise = np.logaddexp.reduce(scale * points, axis=1) - scale * own
        return float(weights @ surprise) + logarithm**2 / 2

    widest = math.log(_MOST_SCALE)
    return math.exp(scipy.optimize.minimize_scalar(loss, bounds=(-widest, widest)).x)


def offset_for(points: Floats, labels: Integers, label: int, recall: float) -> Floats:
    """(K,): the points to add to one class so that this share of its images is called right."""
    members = points[labels == label]
    shortfalls = np.sort(np.delete(members, label, axis=1).max(axis=1) - members[:, label])
    last = shortfalls[max(1, math.ceil(round(recall * len(members), 6))) - 1]
    # Halfway to the first that is missed, so that no image lies on the threshold.
    missed = shortfalls[shortfalls > last]
    offset = np.zeros(points.shape[1])
    offset[label] = (last + missed[0]) / 2 if len(missed) else last + _MARGIN
    return offset


def reliability(probabilities: Floats, labels: Integers, weights: Floats) -> list[Bin]:
    """How often predictions were right, by how sure they were. `weights` add up to 1."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    numbers = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return [
        Bin(
            images=int(rows.sum()),
            confidence=float(np.average(confidence[rows], weights=weights[rows])),
            accuracy=float(np.average(right[rows], weights=weights[rows])),
            share=float(weights[rows].sum()),
        )
        for rows in (numbers == number for number in np.unique(numbers))
    ]


def calibration_error(bins: list[Bin]) -> float:
    return sum(each.share * abs(each.confidence - each.accuracy) for each in bins)


def error_by_chance(bins: list[Bin]) -> float:
    """The calibration error that a perfectly calibrated model would show on so few images."""
    spreads = (e.share * math.sqrt(e.confidence * (1 - e.confidence) / e.images) for e in bins)
    return math.sqrt(2 / math.pi) * sum(spreads)
