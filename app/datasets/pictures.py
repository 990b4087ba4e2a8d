"""Pictures for pages, drawn on request. They are always encoded anew, so they carry no EXIF."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.datasets.models import Image
from app.home import Home
from ml import drawing
from ml.grid import Box, Grid
from ml.images import read_image, read_mask
from ml.metrics import Floats

SMALL, LARGE = 300, 720
# Raise this when the same picture would be drawn differently.
_CACHE_VERSION = 1


@dataclass(frozen=True)
class Picture:
    file: Path
    mask: Path | None = None
    """Outlined, if given."""
    size: int = LARGE
    crop_to: Box | None = None
    cell: Box | None = None
    windows: tuple[Box, ...] = ()
    heat: tuple[float, ...] = ()
    heat_scale: tuple[float, float] = (0, 1)
    transient: bool = False
    """An upload, of which no copy may outlive it in the cache."""

    def cropped(self, grid: Grid, cell: int) -> Picture:
        return replace(self, size=SMALL, crop_to=grid.window(cell), cell=grid.box(cell))

    def marked(self, grid: Grid, cell: int) -> Picture:
        return replace(self, cell=grid.box(cell), windows=(grid.window(cell),))

    def heated(self, similarity: Floats, scale: tuple[float, float]) -> Picture:
        return replace(self, heat=tuple(similarity.tolist()), heat_scale=scale)


def of_image(home: Home, image: Image, *, outline: bool = True) -> Picture:
    mask = home.stored_file(image.mask_digest) if outline and image.mask_digest else None
    return Picture(home.stored_file(image.digest), mask)


def render(home: Home, picture: Picture) -> bytes:
    if picture.transient:
        return _draw(picture)
    return home.cache.get_or_make((_CACHE_VERSION, picture), lambda: _draw(picture))


def _draw(picture: Picture) -> bytes:
    image = read_image(picture.file)
    if picture.crop_to and picture.cell:
        return drawing.as_jpeg(drawing.crop(image, picture.crop_to, picture.cell, picture.size))
    image = drawing.scaled(image, picture.size)
    if picture.heat:
        image = drawing.with_heat(image, np.array(picture.heat), picture.heat_scale)
    if picture.mask:
        image = drawing.with_outline(image, read_mask(picture.mask))
    image = drawing.with_boxes(image, picture.windows, width=2)
    if picture.cell:
        image = drawing.with_boxes(image, [picture.cell], width=5)
    return drawing.as_jpeg(image)
