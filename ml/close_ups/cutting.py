"""Cuts a lesion out along its outline, at a size that does not depend on the camera's distance."""

import io
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from ml.grid import Box
from ml.images import lesion_shares
from ml.metrics import Floats
from ml.segmentation.outlines import mask_of

SIDE = 288
# Of a close-up's area. The same for any shape, so each lesion costs the backbone the same.
FILLED = 0.5
# The skin that is kept, since a border is only seen against it: of the lesion's radius, and at
# least of the picture's long side.
_RIM, _LEAST_RIM = 0.15, 0.015
_MASK_SIDE = 192


@dataclass(frozen=True)
class CloseUp:
    pixels: NDArray[np.uint8]
    """(SIDE, SIDE, 4). The last channel is 0 where the picture is blanked, as the others are."""
    frame: Box
    """Where it lies in the image, whose edges it may pass."""
    lesion: NDArray[np.bool_]
    """The outline, over the whole image."""

    def cells_inside(self, side: int) -> NDArray[np.bool_]:
        """(side²,): the image's cells that are half lesion, or the best of a smaller lesion."""
        shares = lesion_shares(self.lesion, side)
        return shares >= min(0.5, float(shares.max()))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **vars(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content))
        return cls(arrays["pixels"], tuple(arrays["frame"].tolist()), arrays["lesion"])


def lesion_and_shown(
    odds: Floats, size: tuple[int, int]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Small masks, by the segmenter's `odds`. If they show no lesion, all counts as one."""
    width, height = (max(1, round(_MASK_SIDE * each / max(size))) for each in size)
    lesion = mask_of(odds, (width, height))
    if not lesion.any():
        lesion = ~lesion
    rim = max(_RIM * math.sqrt(lesion.sum() / math.pi), _LEAST_RIM * _MASK_SIDE)
    return lesion, scipy.ndimage.distance_transform_edt(~lesion) <= rim


def close_up(image: Image.Image, odds: Floats) -> CloseUp:
    lesion, shown = lesion_and_shown(odds, image.size)
    height, width = shown.shape
    left, top, right, bottom = Image.fromarray(shown).getbbox() or (0, 0, width, height)
    half = max(math.sqrt(shown.sum() / FILLED), right - left, bottom - top) / 2
    x, y = (left + right) / 2, (top + bottom) / 2
    frame = (x - half) / width, (y - half) / height, (x + half) / width, (y + half) / height

    # A long strip's square would be far larger than the strip.
    image = image.reduce(max(1, int(half / width * image.width / SIDE)))
    cut_out = image.convert("RGBA")
    opacity = Image.fromarray(shown).convert("L").resize(image.size, Image.Resampling.BILINEAR)
    cut_out.putalpha(opacity)
    edges = [round(edge * size) for edge, size in zip(frame, 2 * image.size, strict=True)]
    # With the colours multiplied by their opacity, nothing that is blanked can seep in.
    part = cut_out.convert("RGBa").crop((edges[0], edges[1], edges[2], edges[3]))
    return CloseUp(np.array(part.resize((SIDE, SIDE), Image.Resampling.BICUBIC)), frame, lesion)
