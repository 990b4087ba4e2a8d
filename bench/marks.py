"""Marks to paint beside a lesion. Sizes are in pixels of the 224×224 that a network sees."""

import random
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

SIDE = 224
DISC_RADIUS = 20
MARGIN = 2


def _disc(clearance: np.ndarray, chance: random.Random, nearest: int, farthest: int) -> Image.Image:
    """A disc whose gap to the lesion is in the given range, or else as near to it as may be."""
    inner = clearance[DISC_RADIUS:-DISC_RADIUS, DISC_RADIUS:-DISC_RADIUS] - DISC_RADIUS
    miss = np.abs(inner - inner.clip(nearest, farthest))
    row, column = chance.choice(np.argwhere(miss == miss.min()).tolist())
    shape = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(shape).circle((column + DISC_RADIUS, row + DISC_RADIUS), DISC_RADIUS, fill=255)
    return shape


def _ruler(_: np.ndarray, chance: random.Random) -> Image.Image:
    shape = Image.new("L", (SIDE, SIDE))
    pen, start, depth = ImageDraw.Draw(shape), chance.randint(10, 80), chance.randint(4, 16)
    pen.line((start, depth, start + 120, depth), fill=255, width=2)
    for tick in range(21):
        x = start + 6 * tick
        pen.line((x, depth, x, depth + (8 if tick % 5 else 16)), fill=255)
    return shape.rotate(90 * chance.randrange(4))


def _corners(_: np.ndarray, chance: random.Random) -> Image.Image:
    shape = Image.new("L", (SIDE, SIDE), 255)
    ImageDraw.Draw(shape).circle((SIDE / 2, SIDE / 2), chance.randint(115, 135), fill=0)
    return shape


MARKS: dict[str, tuple[Callable[[np.ndarray, random.Random], Image.Image], str]] = {
    "sticker": (lambda clearance, chance: _disc(clearance, chance, 10, SIDE), "#1e50dc"),
    "close-sticker": (lambda clearance, chance: _disc(clearance, chance, MARGIN, 6), "#28b450"),
    "ruler": (_ruler, "#141414"),
    "dark-corners": (_corners, "#050505"),
}


def paint(mark: str, image: Image.Image, mask: Image.Image, chance: random.Random) -> Image.Image:
    """The image with the mark on it, cut back wherever it would cover the lesion."""
    draw, colour = MARKS[mark]
    clearance = distance_transform_edt(np.asarray(mask.convert("L").resize((SIDE, SIDE))) < 128)
    shape = Image.fromarray(np.asarray(draw(clearance, chance)) * (clearance > MARGIN))
    coverage = shape.resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(Image.new("RGB", image.size, colour), image, coverage)
