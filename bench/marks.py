"""The marks of the sticker test. Sizes are in pixels of the 224×224 that a network sees."""

import random

import numpy as np
from PIL import Image, ImageDraw

from ml.marks import MARGIN, SIDE, STICKER, Mark, disc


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


MARKS = {
    "sticker": STICKER,
    "close-sticker": Mark(lambda clearance, chance: disc(clearance, chance, MARGIN, 6), "#28b450"),
    "ruler": Mark(_ruler, "#141414"),
    "dark-corners": Mark(_corners, "#050505"),
}
