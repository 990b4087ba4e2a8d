"""Finds clear examples of what to keep and what to discard, by plain image processing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its parts load when first used, so reading a lesson stays quick.
from numpy.typing import NDArray
from PIL import Image

from ml.grid import Grid
from ml.images import glance_at, lesion_shares, read_mask, square_pixels
from ml.metrics import Floats
from ml.samples import Sample

GRID = Grid(16)
_SIDE = 224
_IMAGES = 80
# In grey levels: how dark a cell's thin lines must be on average, and how dim a dark corner.
_CLEAR_LINES, _DARK = 6, 60
# How much more blue than red there is in ink or a sticker, and in no skin.
_CLEAR_INK = 50


@dataclass(frozen=True)
class Lesson:
    topic: str
    """lesion, border, skin, marker, lines or corner"""
    image_id: int
    cell: int


def find_lessons(samples: Sequence[Sample]) -> list[Lesson]:
    """One for each topic that these images show, each from another image."""
    some = samples[:: -(-len(samples) // _IMAGES)]
    clarity = [_clarity(sample) for sample in some]
    lessons: list[Lesson] = []
    for topic in clarity[0]:
        scores = np.array([each[topic] for each in clarity])
        scores[[sample.id in {each.image_id for each in lessons} for sample in some]] = 0
        row, cell = divmod(int(scores.argmax()), GRID.cells)
        if scores[row, cell] > 0:
            lessons.append(Lesson(topic, some[row].id, cell))
    return lessons


def rough_lesion(image: Image.Image) -> NDArray[np.bool_]:
    """For an image with no mask: the darker region that lies most in the middle."""
    grey = scipy.ndimage.gaussian_filter(_grey(image), 3)
    middle = slice(_SIDE // 3, -_SIDE // 3)
    threshold = (np.quantile(grey[middle, middle], 0.2) + np.quantile(grey, 0.75)) / 2
    regions, count = scipy.ndimage.label(grey <= threshold)
    central = np.bincount(regions[middle, middle].ravel(), minlength=count + 1)[1:].argmax() + 1
    lesion: NDArray[np.bool_] = scipy.ndimage.binary_fill_holes(regions == central)
    return lesion


def _grey(image: Image.Image) -> Floats:
    grey: Floats = square_pixels(image, _SIDE).mean(-1)
    return grey


def _clarity(sample: Sample) -> dict[str, Floats]:
    """For each topic, how clearly each cell shows it. Zero or less is not at all."""
    image, side = glance_at(sample.image.path, 2 * _SIDE).image, GRID.side
    grey = _grey(image)
    lesion = read_mask(sample.mask.path) if sample.mask else rough_lesion(image)
    shares = lesion_shares(lesion, side).reshape(side, side)

    def by_cell(pixels: Floats) -> Floats:
        means: Floats = pixels.reshape(side, _SIDE // side, side, -1).mean((1, 3))
        return means

    level, lines = by_cell(grey), by_cell(scipy.ndimage.grey_closing(grey, 5) - grey)
    red, _, blue = square_pixels(image, _SIDE).astype(float).transpose(2, 0, 1)
    blueness = by_cell(blue - red)
    clear_of_lesion = scipy.ndimage.maximum_filter(shares, 3) == 0
    skin = clear_of_lesion & (
        scipy.ndimage.minimum_filter(level, 3) > 0.8 * np.quantile(level, 0.75)
    )
    tidy = scipy.ndimage.uniform_filter(lines, 3) < _CLEAR_LINES
    # A lesion that is dark, and lies well inside its picture, is the plainest to see.
    contrast = (np.quantile(level, 0.75) - np.average(level, weights=shares + 1e-9)) * (
        shares.sum() - shares[1:-1, 1:-1].sum() == 0
    )
    corners = np.zeros_like(skin)
    corners[:: side - 1, :: side - 1] = True
    inner = np.pad(np.ones((side - 2, side - 2), dtype=bool), 1)
    topics = {
        "lesion": contrast * tidy * (shares > 0.99) * scipy.ndimage.uniform_filter(shares, 3),
        "border": contrast * tidy * (0.15 - np.abs(shares - 0.6)).clip(min=0),
        "skin": contrast * skin * inner * tidy / (1 + scipy.ndimage.uniform_filter(lines, 3)),
        "marker": clear_of_lesion * (blueness - _CLEAR_INK),
        "lines": clear_of_lesion * inner * (lines - _CLEAR_LINES),
        "corner": clear_of_lesion * corners * (_DARK - level),
    }
    return {topic: scores.ravel() for topic, scores in topics.items()}
