from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ml.grid import Box
from ml.metrics import Floats, Integers
from ml.samples import Sample


@dataclass(frozen=True)
class TileTable:
    """One row for each tile. An image's tiles are neighbours."""

    images: Integers
    labels: Integers
    lesions: Integers
    boxes: Floats

    @classmethod
    def of(cls, samples: Sequence[Sample], boxes: Sequence[Floats]) -> Self:
        facts = np.array([(each.id, each.label, each.lesion) for each in samples], int)
        images, labels, lesions = (
            facts.reshape(-1, 3).repeat(list(map(len, boxes)), axis=0).T.copy()
        )
        return cls(images, labels, lesions, np.concatenate([np.zeros((0, 4)), *boxes]))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Integers | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def of_images(self, samples: Sequence[Sample]) -> NDArray[np.bool_]:
        return np.isin(self.images, [sample.id for sample in samples])

    def box(self, row: int) -> Box:
        left, top, right, bottom = self.boxes[row].tolist()
        return left, top, right, bottom
