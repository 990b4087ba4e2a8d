"""Changes to square pixels (S, S, 3) that should, or should not, change an answer."""

import io

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from ml import drawing
from ml.grid import Box

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

JPEG_QUALITY = 50
# JPEG's blocks would vanish when a large photograph is scaled down.
_JPEG_SIDE = 600
# Of the picture's side: left as it is around a lesion, and then blended.
_BORDER, _BLEND = 0.02, 0.02


def compressed(image: Image.Image) -> Image.Image:
    buffer = io.BytesIO()
    drawing.scaled(image, min(_JPEG_SIDE, max(image.size))).save(
        buffer, "JPEG", quality=JPEG_QUALITY
    )
    return Image.open(buffer)


def covered(pixels: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = (round(edge * len(pixels)) for edge in box)
    result = pixels.copy()
    result[top:bottom, left:right] = np.median(pixels, axis=(0, 1))
    return result


def skin_alone(pixels: Pixels, lesion: Mask) -> Pixels | None:
    """With the skin mirrored inwards over the lesion. None if there is little of it."""
    hidden = scipy.ndimage.distance_transform_edt(~lesion) <= (_BORDER + _BLEND) * len(lesion)
    if hidden.mean() > 0.7:
        return None
    _, nearest = scipy.ndimage.distance_transform_edt(hidden, return_indices=True)
    mirrored = (2 * nearest - np.indices(hidden.shape)).clip(0, len(hidden) - 1)
    skin: Pixels = pixels[tuple(np.where(hidden[tuple(mirrored)], nearest, mirrored))]
    return skin


def on_skin(pixels: Pixels, lesion: Mask, skin: Pixels) -> Pixels:
    distance = scipy.ndimage.distance_transform_edt(~lesion) / len(lesion)
    share = ((distance - _BORDER) / _BLEND).clip(0, 1)[..., None]
    blended: Pixels = (share * skin + (1 - share) * pixels).round().astype(np.uint8)
    return blended
