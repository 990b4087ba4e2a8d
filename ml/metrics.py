"""How good predictions are. A figure that the images cannot give is None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Metrics:
    images: int
    balanced_accuracy: float
    auc: float | None
    recall: dict[str, float | None]
    confusion: list[list[int]]
    """Rows are true classes, columns predicted ones."""
    evidence_outside: float | None


def auc(is_positive: NDArray[np.bool_], scores: Floats) -> float | None:
    """The chance that a positive outscores a negative, with ties counted as half."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return None
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.mean() / 2 / len(negatives))


def measure(
    classes: Sequence[str], labels: Integers, points: Floats, outside: Floats | None = None
) -> Metrics:
    """Score `points` (images, classes). AUC is each class against the rest, averaged."""
    count = len(classes)
    confusion = np.zeros((count, count), dtype=int)
    np.add.at(confusion, (labels, points.argmax(axis=1)), 1)
    recall = {
        name: float(row[index] / row.sum()) if row.any() else None
        for index, (name, row) in enumerate(zip(classes, confusion, strict=True))
    }
    # Log odds rank as probabilities do, and do not round sure predictions into ties.
    aucs = [
        auc(labels == index, points[:, index] - np.logaddexp.reduce(np.delete(points, index, 1), 1))
        for index in range(count)
    ]
    return Metrics(
        images=len(labels),
        balanced_accuracy=float(np.mean([rate for rate in recall.values() if rate is not None])),
        auc=_mean_of_known(np.array(aucs, dtype=float)),
        recall=recall,
        confusion=confusion.tolist(),
        evidence_outside=None if outside is None else _mean_of_known(outside),
    )


def _mean_of_known(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
