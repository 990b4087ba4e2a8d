"""The preview's pictures, drawn while the source is open."""

import io
from pathlib import Path

from app.datasets.importing import sources
from app.datasets.importing.plan import Plan
from app.datasets.importing.sources import Source
from app.datasets.pictures import SMALL
from ml import drawing
from ml.images import glance_at, read_mask


def draw(source: Source, plan: Plan) -> list[bytes]:
    pictures = []
    with sources.opened(source) as contents:
        files = {str(file.path): file for file in contents.files}
        masks = {str(file.path): file for file in contents.masks or contents.files}
        for sample in plan.samples():
            image = glance_at(io.BytesIO(files[sample.file.path].read()), SMALL).image
            image = drawing.scaled(image, SMALL)
            if sample.mask:
                mask = read_mask(io.BytesIO(sample.mask.stored(masks[sample.mask.path].read())))
                image = drawing.with_outline(image, mask)
            pictures.append(drawing.as_jpeg(image))
    return pictures


def file_of(folder: Path, number: int) -> Path:
    return folder / f"sample-{number}.jpg"
