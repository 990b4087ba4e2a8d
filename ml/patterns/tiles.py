"""Where tiles lie, and their pixels. It needs no torch."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.grid import Box, box_around

# Every image is scaled to the area of HAM10000's, so that a tile covers a like share of it.
_AREA = 600 * 450
_MINKOWSKI_POWER = 6
SKIN_TILE = 64

type Size = tuple[int, int]


@dataclass(frozen=True)
class Tiling:
    size: int
    """In pixels of an image of 600×450."""
    overlap: float
    lesion_share: float
    """The least that a tile must have."""


PAPER_TILING = Tiling(size=128, overlap=0.25, lesion_share=0.6)


def working_size(size: Size) -> Size:
    factor = math.sqrt(_AREA / math.prod(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def lesion_tiles(mask: NDArray[np.bool_], size: Size, tiling: Tiling) -> list[Box]:
    """Whole tiles from the top left corner, in an image of this `size`."""
    side, stride = tiling.size, round(tiling.size * (1 - tiling.overlap))
    lefts, tops = (range(0, length - side + 1, stride) for length in working_size(size))
    shares = _shares(mask, size, lefts, tops, side)
    return [box for box, share in shares.items() if share >= tiling.lesion_share]


def skin_tiles(mask: NDArray[np.bool_], size: Size) -> list[Box]:
    """Small tiles with no lesion, spread to every edge, where rulers and frames are."""
    lefts, tops = (
        np.linspace(0, length - SKIN_TILE, length // SKIN_TILE).astype(int).tolist()
        for length in working_size(size)
    )
    return [box for box, share in _shares(mask, size, lefts, tops, SKIN_TILE).items() if not share]


def tile_around(point: tuple[float, float], size: Size, tiling: Tiling) -> Box:
    width, height = working_size(size)
    return box_around(point, tiling.size / width, tiling.size / height)


def _shares(
    mask: NDArray[np.bool_], size: Size, lefts: Sequence[int], tops: Sequence[int], side: int
) -> dict[Box, float]:
    width, height = working_size(size)
    lesion = np.asarray(Image.fromarray(mask).resize((width, height)))
    return {
        (left / width, top / height, (left + side) / width, (top + side) / height): float(
            np.count_nonzero(lesion[top : top + side, left : left + side]) / side**2
        )
        for top, left in itertools.product(tops, lefts)
    }


def with_constant_colour(image: Image.Image) -> Image.Image:
    """Shades of Gray: divide out the light, taken as each channel's Minkowski mean."""
    levels = np.arange(256.0)
    counts = np.reshape(image.histogram(), (3, 256))
    light = (counts @ levels**_MINKOWSKI_POWER / counts[0].sum()) ** (1 / _MINKOWSKI_POWER)
    gains = np.sqrt(np.mean(light**2)) / np.maximum(light, 1)
    return image.point(np.outer(gains, levels).round().clip(0, 255).astype(int).ravel().tolist())


def cut(
    image: Image.Image, boxes: Sequence[Box], side: int, *, constancy: bool
) -> NDArray[np.uint8]:
    """(n, side, side, 3)."""
    width, height = working_size(image.size)
    scaled = image.resize((width, height), Image.Resampling.BILINEAR)
    if constancy:
        scaled = with_constant_colour(scaled)
    pixels = np.zeros((len(boxes), side, side, 3), np.uint8)
    for row, (left, top, right, bottom) in enumerate(boxes):
        tile = scaled.crop((left * width, top * height, right * width, bottom * height))
        pixels[row] = np.asarray(tile.resize((side, side), Image.Resampling.BILINEAR))
    return pixels
