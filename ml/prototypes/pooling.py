"""Which cells a similarity averages. Outside a close-up's outline, cells are blank."""

from typing import Any

import numpy as np

from ml.metrics import Floats

BLANK = 1000
"""Each entry of a blank cell's vector. Those of other cells lie between 0 and 1."""
FAR = 100
"""The distance that every blank cell is beyond, and no other."""
_FAINT = 1 / FAR


def pooled_ranks(steps: Any, seen: Any, cells: int) -> Any:
    """For `steps` 0 to k − 1, as arrays or tensors: the top k, if all cells are `seen`.

    Otherwise the same share of the seen cells, repeated, so that a lesion's size earns nothing.
    """
    return steps * seen // cells


def pooled_shares(maps: Floats, top_k: int) -> Floats:
    """(m, L): what each cell adds to the pooled similarity, from activation `maps` (m, L)."""
    ranks = pooled_ranks(np.arange(top_k), (maps > _FAINT).sum(1, keepdims=True), maps.shape[1])
    cells = np.take_along_axis(np.argsort(-maps, axis=1, kind="stable"), ranks, axis=1)
    shares: Floats = maps * [np.bincount(row, minlength=maps.shape[1]) for row in cells] / top_k
    return shares
