"""A short description of how each cell of each training image looks."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from ml.files import draft_of
from ml.grid import Grid
from ml.metrics import Floats, Integers

_CONTEXT_COMPONENTS = 16
_CONTEXT_WEIGHT = 1.3
_PLACE_WEIGHT = 0.6
_CHUNK = 64


@dataclass(frozen=True)
class Survey:
    looks: Floats
    """(N, L, components): the leading principal components of the pretrained features."""
    axes: Floats
    origin: Floats
    """Features (…, C) times `axes`, less `origin`, are their looks."""

    @property
    def grid(self) -> Grid:
        return Grid(round(self.looks.shape[1] ** 0.5))

    def describe(self, rows: Integers) -> Floats:
        """(n, L, F): how each cell looks, how the cells around it do, and how far out it lies.

        This reaches across windows. It only guides training, and never enters a prediction.
        """
        looks = self.looks[rows].astype(np.float32)
        around, place = _surroundings(self.grid.side)
        context = _CONTEXT_WEIGHT * around @ looks[..., :_CONTEXT_COMPONENTS]
        places = np.broadcast_to(_PLACE_WEIGHT * place[:, None], (*looks.shape[:2], 1))
        return np.concatenate([looks, context, places], axis=-1)

    def describe_cells(self, rows: Integers, cells: Integers) -> Floats:
        """(n, F): the same for single cells, without reading the rest of their images."""
        around, place = _surroundings(self.grid.side)
        near = _nearest_nine(self.grid.side)[cells]
        block = self.looks[rows[:, None], near, :_CONTEXT_COMPONENTS].astype(np.float32)
        context = _CONTEXT_WEIGHT * np.einsum("nb,nbc->nc", around[cells[:, None], near], block)
        own = self.looks[rows, cells].astype(np.float32)
        return np.column_stack([own, context, _PLACE_WEIGHT * place[cells]])

    def most_alike(self, looks: Floats) -> tuple[Integers, Integers]:
        """Every row, the most like `looks` (components,) first, and each one's most alike cell."""
        distances = np.concatenate(
            [
                np.square(self.looks[start : start + _CHUNK].astype(np.float32) - looks).sum(-1)
                for start in range(0, len(self.looks), _CHUNK)
            ]
        )
        rows = distances.min(axis=1).argsort(kind="stable")
        return rows, distances.argmin(axis=1)[rows]

    def save(self, path: Path) -> None:
        # safetensors writes an array's memory as it lies, whatever its strides.
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        with draft_of(path) as draft:
            safetensors.numpy.save_file(arrays, draft)

    @classmethod
    def load(cls, path: Path) -> Self:
        """The looks are mapped, which safetensors does not do for NumPy."""
        with safetensors.safe_open(path, "numpy") as file:
            assert file.offset_keys()[-1] == "looks"  # It orders tensors from the widest type.
            shape = tuple(file.get_slice("looks").get_shape())
            start = path.stat().st_size - 2 * math.prod(shape)
            looks = np.asarray(np.memmap(path, np.float16, "r", start, shape))
            return cls(looks, file.get_tensor("axes"), file.get_tensor("origin"))


def distance_from_centre(side: int) -> Floats:
    """(L,), in cells."""
    distances: Floats = np.hypot(*np.indices((side, side)).reshape(2, -1) - (side - 1) / 2)
    return distances


@functools.cache
def _surroundings(side: int) -> tuple[Floats, Floats]:
    """The matrix (L, L) that averages each cell's 3×3 block, and standardised distances (L,)."""
    adjacent = np.abs(np.subtract.outer(np.arange(side), np.arange(side))) <= 1
    block = np.kron(adjacent, adjacent)
    distances = distance_from_centre(side)
    place = (distances - distances.mean()) / (distances.std() or 1)
    return (block / block.sum(1, keepdims=True)).astype(np.float32), place.astype(np.float32)


@functools.cache
def _nearest_nine(side: int) -> Integers:
    """(L, 9): each cell's block. At an edge it is filled up with cells that have no weight."""
    return np.argsort(-_surroundings(side)[0], axis=1, kind="stable")[:, :9]
