"""What a discovery leaves in its folder. It needs no torch, so pages can read it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from ml.metrics import Floats, Integers
from ml.patterns.classifier import Score
from ml.patterns.clustering import LEAST_INFORMATIVE, Choice, Clusterings
from ml.patterns.statistics import Paired
from ml.patterns.table import TileTable

CENTRAL_TILES = 7
VECTORS_FILE = "vectors.npy"
"""Of all classes' tiles together."""
TOGETHER, SKIN = "together", "skin"
"""Groups beside those of each class, which are named by its number."""


@dataclass(frozen=True)
class Classifier:
    k: int
    balanced: Score
    raw: Score


@dataclass(frozen=True)
class Figures:
    classes: list[str]
    tiles: dict[str, int]
    clusters: dict[str, dict[Choice, int]]
    non_informative: dict[str, dict[Choice, float]]
    """The share of clusters."""
    without_elbow: list[str]
    """Classes whose curve has no knee, and that take k by compactness."""
    paired: dict[str, Paired]
    classifier: dict[Choice, Classifier]
    scored_images: int
    left_out: dict[str, int]


@dataclass(frozen=True)
class Group:
    """The tiles of one class, of all, or of the skin, clustered for every k."""

    table: TileTable
    clusterings: Clusterings

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in (vars(self.table) | vars(self.clusterings)).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        def part(kind: Any) -> Any:
            return kind(*(np.load(folder / f"{f.name}.npy", mmap_mode="r") for f in fields(kind)))

        return cls(part(TileTable), part(Clusterings))

    @property
    def most_clusters(self) -> int:
        return len(self.clusterings.inertia)

    def sizes(self, k: int) -> Integers:
        return np.bincount(self.clusterings.members[k - 1])

    def non_informative(self, k: int) -> float:
        return float(np.mean(self.sizes(k) < LEAST_INFORMATIVE))

    def rows(self, k: int, cluster: int) -> Integers:
        """The cluster's tiles, the most central first."""
        rows = np.flatnonzero(self.clusterings.members[k - 1] == cluster)
        distances: Floats = self.clusterings.distances[k - 1, rows]
        return rows[np.argsort(distances.astype(np.float32), kind="stable")]

    def central(self, rows: Integers) -> list[int]:
        """The first few of these tiles that come from different lesions."""
        _, firsts = np.unique(self.table.lesions[rows], return_index=True)
        central: list[int] = rows[np.sort(firsts)[:CENTRAL_TILES]].tolist()
        return central
