"""Crops, outlines and heat maps."""

import functools
import io
import math
from collections.abc import Iterable

import cmap
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ml.grid import Box
from ml.metrics import Floats

WHOLE: Box = (0, 0, 1, 1)
OUTLINE_COLOUR = (64, 255, 170)
HEAT_OPACITY = 0.6
VEIL_OPACITY, HATCH_PIXELS = 0.55, 10


def scaled(image: Image.Image, long_side: int, part: Box = WHOLE) -> Image.Image:
    return _resized(image, part, long_side)


def crop(image: Image.Image, window: Box, cell: Box, long_side: int) -> Image.Image:
    """A window with one cell marked."""
    left, top, right, bottom = window
    width, height = right - left, bottom - top
    inner = (
        (cell[0] - left) / width,
        (cell[1] - top) / height,
        (cell[2] - left) / width,
        (cell[3] - top) / height,
    )
    return with_boxes(_resized(image, window, long_side), [inner], width=4)


def with_boxes(image: Image.Image, boxes: Iterable[Box], width: int) -> Image.Image:
    """White on black, which shows on any skin and any heat."""
    image = image.copy()
    pen = ImageDraw.Draw(image)
    for box in boxes:
        left, top, right, bottom = _in_pixels(image, box)
        right, bottom = max(left, right - 1), max(top, bottom - 1)
        pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline="black", width=width + 2)
        pen.rectangle((left, top, right, bottom), outline="white", width=width)
    return image


def with_outline(image: Image.Image, mask: NDArray[np.bool_]) -> Image.Image:
    smooth = Image.fromarray(mask).convert("L").resize(image.size, Image.Resampling.BILINEAR)
    # The nine shifts of the mask by a pixel. Pillow's rank filters take ten times as long.
    shifts = sliding_window_view(np.pad(np.asarray(smooth), 1, mode="edge"), smooth.size[::-1])
    edge = Image.fromarray(np.ptp(shifts, axis=(0, 1)))
    return Image.composite(Image.new("RGB", image.size, OUTLINE_COLOUR), image, edge)


def blanked(image: Image.Image, shown: NDArray[np.bool_]) -> Image.Image:
    opacity = Image.fromarray(shown).convert("L").resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(image, Image.new("RGB", image.size, "grey"), opacity)


def with_heat(image: Image.Image, similarity: Floats, scale: tuple[float, float]) -> Image.Image:
    """Lay a map (cells,) over an image, on the prototype's own fixed scale.

    Weak cells stay clear, so that a poor match looks poor and the skin keeps its colour.
    """
    low, high = scale
    strength = np.clip((similarity - low) / max(high - low, 1e-6), 0, 1)
    side = math.isqrt(len(strength))
    cells = Image.fromarray(np.round(strength * 255).astype(np.uint8).reshape(side, side))
    # Bilinear scaling keeps the peak in its cell; bicubic would move it.
    levels = cells.resize(image.size, Image.Resampling.BILINEAR)
    colours = Image.fromarray(_palette()[np.asarray(levels)])
    return Image.composite(colours, image, levels.point(lambda level: level * HEAT_OPACITY))


def with_veil(image: Image.Image, veiled: NDArray[np.bool_]) -> Image.Image:
    """Grey out and hatch the cells (cells,) that are `veiled`."""
    side = math.isqrt(len(veiled))
    region = Image.fromarray(veiled.reshape(side, side)).resize(image.size).convert("L")
    stripes = np.indices((image.height, image.width)).sum(axis=0) % HATCH_PIXELS < 2
    hatching = Image.fromarray(np.where(stripes, 210, 70).astype(np.uint8)).convert("RGB")
    return Image.composite(hatching, image, region.point(lambda level: level * VEIL_OPACITY))


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88, subsampling=0)
    return buffer.getvalue()


@functools.cache
def _palette() -> NDArray[np.uint8]:
    return np.array(cmap.Colormap("viridis").lut(256)[:, :3] * 255, dtype=np.uint8)


def _in_pixels(image: Image.Image, box: Box) -> Box:
    left, top, right, bottom = box
    return left * image.width, top * image.height, right * image.width, bottom * image.height


def _resized(image: Image.Image, box: Box, long_side: int) -> Image.Image:
    left, top, right, bottom = region = _in_pixels(image, box)
    factor = long_side / max(right - left, bottom - top)
    size = max(1, round((right - left) * factor)), max(1, round((bottom - top) * factor))
    return image.resize(size, Image.Resampling.BICUBIC, region, reducing_gap=3)
