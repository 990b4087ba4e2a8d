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


def auc(is_positive: NDArray[np.bool_], scores: Floats, counts: Floats) -> Floats:
    """The chance that a positive outscores a negative, with ties counted as half.

    One for each row of `counts` (R, N), which says how often each image counts.
    """
    negatives = np.flatnonzero(~is_positive)
    negatives = negatives[scores[negatives].argsort()]
    below = np.pad(counts[:, negatives].cumsum(axis=1), ((0, 0), (1, 0)))
    ranked, positives = scores[negatives], scores[is_positive]
    beaten = below[:, ranked.searchsorted(positives, "left")]
    beaten += below[:, ranked.searchsorted(positives, "right")]
    with np.errstate(invalid="ignore"):
        return mean_of_known(beaten / 2 / below[:, -1:], counts[:, is_positive])


def log_odds(points: Floats, label: int) -> Floats:
    """They rank as probabilities do, and do not round sure predictions into ties."""
    odds: Floats = points[:, label] - np.logaddexp.reduce(np.delete(points, label, 1), 1)
    return odds


def roc(is_positive: NDArray[np.bool_], scores: Floats, most: int = 200) -> Floats:
    """(n, 2): false and true positive rates from (0, 0) to (1, 1), at `most` thresholds."""
    distinct = np.unique(scores)[::-1]
    thresholds = distinct[np.linspace(0, len(distinct) - 1, min(most, len(distinct))).astype(int)]
    groups = (np.sort(scores[each]) for each in (~is_positive, is_positive))
    rates = [1 - group.searchsorted(thresholds) / len(group) for group in groups]
    return np.vstack([(0, 0), np.transpose(rates)])


def recalls(labels: Integers, points: Floats, counts: Floats) -> Floats:
    """(R, classes): the share of each class that was recognised."""
    right = (points.argmax(axis=1) == labels).astype(float)
    members = (labels == index for index in range(points.shape[1]))
    return np.transpose([mean_of_known(right[each], counts[:, each]) for each in members])


def figures(
    labels: Integers, points: Floats, outside: Floats | None, counts: Floats
) -> dict[str, Floats]:
    """The main figures (R,) for `points` (N, classes). AUC is each class against the rest."""
    aucs = [
        auc(labels == index, log_odds(points, index), counts) for index in range(points.shape[1])
    ]
    if outside is None:
        outside = np.full(len(labels), np.nan)
    return {
        "balanced_accuracy": mean_of_known(recalls(labels, points, counts)),
        "auc": mean_of_known(np.transpose(aucs)),
        "evidence_outside": mean_of_known(outside, counts),
    }


def measure(
    classes: Sequence[str], labels: Integers, points: Floats, outside: Floats | None = None
) -> Metrics:
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (labels, points.argmax(axis=1)), 1)
    recall = {
        name: float(row[index] / row.sum()) if row.any() else None
        for index, (name, row) in enumerate(zip(classes, confusion, strict=True))
    }
    once = figures(labels, points, outside, np.ones((1, len(labels))))
    known = {name: float(value) for name, (value,) in once.items() if not np.isnan(value)}
    return Metrics(
        images=len(labels),
        balanced_accuracy=known["balanced_accuracy"],
        auc=known.get("auc"),
        recall=recall,
        confusion=confusion.tolist(),
        evidence_outside=known.get("evidence_outside"),
    )


def mean_of_known(values: Floats, counts: Floats | float = 1) -> Floats:
    """Along the last axis, leaving out NaN. NaN where nothing is left."""
    weights = counts * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means: Floats = (weights * np.nan_to_num(values)).sum(-1) / weights.sum(-1)
    return means
