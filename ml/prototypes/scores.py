from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from ml.metrics import Floats, Integers


@dataclass(frozen=True)
class Scores:
    """What a model found: one row for each image, one column for each prototype."""

    similarity: Floats
    """Pooled over the top k cells."""
    peak: Integers
    """The cell that is most similar."""
    peak_similarity: Floats
    mean_similarity: Floats
    outside: Floats
    """The share of `similarity` from cells not in the lesion. NaN for an image with no mask."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(arrays) for arrays in columns))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in vars(self).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.load(folder / f"{each.name}.npy", mmap_mode="r") for each in fields(cls)))
