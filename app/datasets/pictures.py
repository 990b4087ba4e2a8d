"""Pictures for pages, drawn on request. They are always encoded anew, so they carry no EXIF."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from app.datasets.models import Image
from app.home import Home
from ml import drawing
from ml.close_ups.cutting import lesion_and_shown
from ml.errors import InputError
from ml.grid import Box, Grid, surroundings
from ml.images import glance_at, read_mask
from ml.metrics import Floats
from ml.segmentation.outlines import mask_of

_TILE, SMALL, LARGE = 160, 300, 720
_MOST_ENLARGED = 1000
# Raise this when the same picture would be drawn differently.
_CACHE_VERSION = 1


@dataclass(frozen=True)
class Picture:
    file: Path
    mask: Path | None = None
    """Outlined, if given."""
    odds: Floats | None = None
    """An automatic outline that no file holds. Only for a transient picture."""
    cut_by: Floats | None = None
    """Likewise, to blank all that its close-up leaves out."""
    size: int = LARGE
    crop_to: Box | None = None
    cell: Box | None = None
    windows: tuple[Box, ...] = ()
    heat: tuple[float, ...] = ()
    heat_scale: tuple[float, float] = (0, 1)
    veiled: tuple[bool, ...] = ()
    """For each cell, whether it is greyed out."""
    transient: bool = False
    """An upload, of which no copy may outlive it in the cache."""

    def small(self) -> Picture:
        return replace(self, size=SMALL)

    def cropped(self, grid: Grid, cell: int) -> Picture:
        return replace(self, size=SMALL, crop_to=grid.window(cell), cell=grid.box(cell))

    def around(self, box: Box) -> Picture:
        return replace(self, size=SMALL, crop_to=surroundings(box), cell=box)

    def marked(self, grid: Grid, cell: int) -> Picture:
        return replace(self, cell=grid.box(cell), windows=(grid.window(cell),))

    def heated(self, similarity: Floats, scale: tuple[float, float]) -> Picture:
        return replace(self, heat=tuple(similarity.tolist()), heat_scale=scale)


class ImageView(BaseModel):
    """Which picture of a data set's image to draw."""

    small: bool = False
    outline: bool = Field(True, description="Of its mask.")
    box: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        [], description="Mark this box. Give it four times: left, top, right and bottom."
    )
    crop: bool = Field(False, description="Show only the box's surroundings.")
    tile: bool = Field(False, description="Show only the box.")
    veil: str = Field(
        "", pattern="^[01]*$", max_length=2**13, description="Row by row, 1 greys out a cell."
    )

    def of(self, home: Home, image: Image) -> Picture:
        if math.isqrt(len(self.veil)) ** 2 != len(self.veil):
            raise InputError("veil needs one digit for each cell of a square grid.")
        picture = replace(
            of_image(home, image, outline=self.outline),
            size=SMALL if self.small else LARGE,
            veiled=tuple(digit == "1" for digit in self.veil),
        )
        match self.box:
            case []:
                return picture
            case [left, top, right, bottom] if left < right and top < bottom:
                box = left, top, right, bottom
                if self.tile:
                    return Picture(picture.file, size=_TILE, crop_to=box)
                return picture.around(box) if self.crop else replace(picture, cell=box)
            case _:
                raise InputError("box needs four edges: left, top, right and bottom.")


def of_image(home: Home, image: Image, *, outline: bool = True) -> Picture:
    mask = home.stored_file(image.mask_digest) if outline and image.mask_digest else None
    return Picture(home.stored_file(image.digest), mask)


def render(home: Home, picture: Picture) -> bytes:
    if picture.transient:
        return _draw(picture)
    return home.cache.get_or_make((_CACHE_VERSION, picture), lambda: _draw(picture))


def _draw(picture: Picture) -> bytes:
    left, top, right, bottom = picture.crop_to or drawing.WHOLE
    share = max(right - left, bottom - top, 1 / _MOST_ENLARGED)
    image = glance_at(picture.file, math.ceil(picture.size / share)).image
    if picture.crop_to and picture.cell:
        return drawing.as_jpeg(drawing.crop(image, picture.crop_to, picture.cell, picture.size))
    image = drawing.scaled(image, picture.size, picture.crop_to or drawing.WHOLE)
    if picture.cut_by is not None:
        image = drawing.blanked(image, lesion_and_shown(picture.cut_by, image.size)[1])
    if picture.heat:
        image = drawing.with_heat(image, np.array(picture.heat), picture.heat_scale)
    if picture.veiled:
        image = drawing.with_veil(image, np.array(picture.veiled))
    if picture.mask:
        image = drawing.with_outline(image, read_mask(picture.mask))
    if picture.odds is not None:
        image = drawing.with_outline(image, mask_of(picture.odds, image.size))
    image = drawing.with_boxes(image, picture.windows, width=2 if picture.size > SMALL else 1)
    if picture.cell:
        image = drawing.with_boxes(image, [picture.cell], width=5 if picture.size > SMALL else 3)
    return drawing.as_jpeg(image)
