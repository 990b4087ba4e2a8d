"""What makes a mask worth a second look. It needs no torch, so pages and imports can use it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Flaw = Literal["empty", "whole image", "ragged", "uncertain"]

_SIDE = 64
_WHOLE_SHARE = 0.95
# Against the edge of a disc of the same area. Two equal discs have 1.41.
_RAGGED = 1.4
_UNCERTAIN = 0.07
_EMPTY_RANK = 10


@dataclass(frozen=True)
class Doubts:
    flaws: list[Flaw]
    rank: float
    """The higher, the sooner a person should look."""


def doubts_about(mask: NDArray[np.bool_], uncertainty: float = 0) -> Doubts:
    """`uncertainty` is the Dice that the head itself expects to lose."""
    if not mask.any():
        return Doubts(["empty"], _EMPTY_RANK)
    step = max(1, min(mask.shape) // _SIDE)
    small = np.pad(mask[::step, ::step], 1)
    edge = np.count_nonzero(small[1:] != small[:-1]) + np.count_nonzero(
        small[:, 1:] != small[:, :-1]
    )
    raggedness = int(edge) / (8 * math.sqrt(max(int(small.sum()), 1) / math.pi))
    found: dict[Flaw, bool] = {
        "whole image": float(small[1:-1, 1:-1].mean()) > _WHOLE_SHARE,
        "ragged": raggedness > _RAGGED,
        "uncertain": uncertainty > _UNCERTAIN,
    }
    flaws = [flaw for flaw, is_there in found.items() if is_there]
    return Doubts(flaws, len(flaws) + uncertainty + raggedness / 100)


def dice(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1
