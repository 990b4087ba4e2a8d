"""Which clusters of tiles outside the lesion go with one class."""

from dataclasses import dataclass

import numpy as np

from ml.metrics import Integers
from ml.patterns.table import TileTable

_FEW_IMAGES = 10


@dataclass(frozen=True)
class Bias:
    cluster: int
    label: int
    share: float
    """Of that class's images, those that show the cluster."""
    others: float
    """The same of the other classes, as their mean."""


def ranked(table: TileTable, members: Integers) -> list[Bias]:
    """By the gap between the two shares, the widest first. A class of few images counts less."""
    _, first, image = np.unique(table.images, return_index=True, return_inverse=True)
    shows = np.zeros((len(first), int(members.max()) + 1), bool)
    shows[image, members] = True
    present, sizes = np.unique(table.labels[first], return_counts=True)
    shares = np.array([shows[table.labels[first] == label].mean(axis=0) for label in present])
    others = (shares.sum(axis=0) - shares) / max(len(present) - 1, 1)
    gaps = (shares - others) * (sizes / (sizes + _FEW_IMAGES))[:, None]
    found = [
        Bias(cluster, int(present[own]), float(shares[own, cluster]), float(others[own, cluster]))
        for cluster, own in enumerate(gaps.argmax(axis=0).tolist())
    ]
    return sorted(found, key=lambda each: -gaps[:, each.cluster].max())
