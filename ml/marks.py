"""Marks to paint beside a lesion. Sizes are in pixels of the 224×224 that a network sees."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

from ml.metrics import Floats

SIDE = 224
DISC_RADIUS = 20
MARGIN = 2
# The share of a class's training images that carry a mark.
MARKED_SHARE = 0.9


@dataclass(frozen=True)
class Mark:
    shape: Callable[[Floats, random.Random], Image.Image]
    """Given each pixel's distance from the lesion."""
    colour: str

    def painted_on(
        self, image: Image.Image, lesion: NDArray[np.bool_], chance: random.Random
    ) -> Image.Image:
        """The image with the mark on it, cut back wherever it would cover the lesion."""
        small = Image.fromarray(lesion).convert("L").resize((SIDE, SIDE))
        clearance = distance_transform_edt(np.asarray(small) < 128)
        shape = Image.fromarray(np.asarray(self.shape(clearance, chance)) * (clearance > MARGIN))
        coverage = shape.resize(image.size, Image.Resampling.BILINEAR)
        return Image.composite(Image.new("RGB", image.size, self.colour), image, coverage)


def disc(clearance: Floats, chance: random.Random, nearest: int, farthest: int) -> Image.Image:
    """A disc whose gap to the lesion is in the given range, or else as near to it as may be."""
    inner = clearance[DISC_RADIUS:-DISC_RADIUS, DISC_RADIUS:-DISC_RADIUS] - DISC_RADIUS
    miss = np.abs(inner - inner.clip(nearest, farthest))
    places = np.argwhere(miss == miss.min())
    row, column = places[chance.randrange(len(places))].tolist()
    shape = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(shape).circle((column + DISC_RADIUS, row + DISC_RADIUS), DISC_RADIUS, fill=255)
    return shape


STICKER = Mark(lambda clearance, chance: disc(clearance, chance, 10, SIDE), "#1e50dc")
