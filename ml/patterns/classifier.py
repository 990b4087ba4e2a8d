"""How well clusters alone tell an image's diagnosis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml import metrics, uncertainty
from ml.metrics import Floats, Integers
from ml.patterns.clustering import centres_of
from ml.patterns.table import TileTable
from ml.uncertainty import Estimate


@dataclass(frozen=True)
class Score:
    accuracy: Estimate | None
    mean_recall: Estimate | None
    confusion: list[list[int]]


def frequencies(members: Integers, labels: Integers, classes: int, *, balanced: bool) -> Floats:
    """(clusters, classes). Balanced, each class's tiles weigh the same in all."""
    counts = np.zeros((int(members.max()) + 1, classes))
    np.add.at(counts, (members, labels), 1)
    if balanced:
        counts /= counts.sum(axis=0).clip(min=1)
    shares: Floats = counts / counts.sum(axis=1, keepdims=True).clip(min=1e-12)
    return shares


def score(
    classes: Sequence[str],
    learnt: tuple[TileTable, Floats],
    members: Integers,
    scored: tuple[TileTable, Floats],
    *,
    balanced: bool,
) -> Score:
    """Each is tiles with their vectors. An image gets the mean of its tiles' nearest clusters."""
    shares = frequencies(members, learnt[0].labels, len(classes), balanced=balanced)
    table, vectors = scored
    nearest = (vectors @ centres_of(learnt[1], members, len(shares)).T).argmax(axis=1)
    _, first, image = np.unique(table.images, return_index=True, return_inverse=True)
    totals = np.zeros((len(first), len(classes)))
    np.add.at(totals, image, shares[nearest])
    labels, counts = table.labels[first], uncertainty.resamples(table.lesions[first])
    is_right = (totals.argmax(axis=1) == labels).astype(float)
    return Score(
        uncertainty.estimate(metrics.mean_of_known(is_right, counts)),
        uncertainty.estimate(metrics.mean_of_known(metrics.recalls(labels, totals, counts))),
        metrics.measure(classes, labels, totals).confusion,
    )
