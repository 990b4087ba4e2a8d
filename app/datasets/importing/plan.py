"""What an import would store."""

import hashlib
import io
from collections import Counter
from typing import override

from pydantic import BaseModel, Field

from app.datasets.classes import class_of
from app.datasets.importing.columns import Reading
from app.datasets.importing.sources import SourceFile
from app.datasets.models import MaskOrigin, MaskVerdict, Split
from ml.images import mask_as_png, read_mask, turned
from ml.segmentation.doubts import Doubts

_SAMPLES = 12


class Skipped(BaseModel):
    file: str
    reason: str


class PlannedFile(BaseModel):
    path: str
    digest: str

    def stored(self, content: bytes) -> bytes:
        """What is kept of the file."""
        return content


class PlannedMask(PlannedFile):
    doubts: Doubts
    origin: MaskOrigin = MaskOrigin.GIVEN
    verdict: MaskVerdict | None = None
    turn: int | None = None

    @override
    def stored(self, content: bytes) -> bytes:
        if self.turn is None:
            return content
        return mask_as_png(turned(read_mask(io.BytesIO(content)), self.turn))


class PlannedImage(BaseModel):
    file: PlannedFile
    mask: PlannedMask | None = None
    width: int
    height: int
    turn: int | None = None
    fingerprint: str | None = None
    look: str
    label: str
    split: Split | None
    lesion: str | None
    patient: str | None
    licence: str | None
    credit: str | None
    excluded: bool = False
    details: dict[str, str] = {}


class Sample(BaseModel):
    file: str
    class_name: str = Field(alias="class")
    model_config = {"populate_by_name": True, "serialize_by_alias": True}


class Summary(BaseModel):
    images: int
    masks: int
    """With those for images that were imported before."""
    classes: dict[str, int]
    splits: dict[str, dict[Split, int]]
    """For each class, its images in each split."""
    labels: dict[str, str]
    """Each label as written, with its class."""
    tables: list[Reading]
    samples: list[Sample]
    skipped: list[Skipped]
    notes: list[str]


class Plan(BaseModel):
    images: list[PlannedImage] = []
    masks: dict[int, PlannedMask] = {}
    """For images that were imported before, by their id."""
    revision: int = 0
    """Of the data set that it adds to."""
    classes: dict[str, str] = {}
    """For some labels, another class than `class_of` gives."""
    tables: list[Reading] = []
    skipped: list[Skipped] = []
    notes: list[str] = []

    def skip(self, file: SourceFile, reason: str) -> None:
        self.skipped.append(Skipped(file=str(file.path), reason=reason))

    def class_of(self, label: str) -> str:
        return self.classes.get(label) or class_of(label)

    def samples(self) -> list[PlannedImage]:
        """A few images, of each class in turn."""
        seen: Counter[str] = Counter()

        def turn(image: PlannedImage) -> int:
            seen[name := self.class_of(image.label)] += 1
            return seen[name]

        chosen = sorted(self.images, key=turn)[:_SAMPLES]
        return sorted(chosen, key=lambda image: self.class_of(image.label))

    def summary(self) -> Summary:
        counts = Counter((self.class_of(image.label), image.split) for image in self.images)
        names = sorted({name for name, _ in counts})
        splits = {name: {split: counts[name, split] for split in Split} for name in names}
        return Summary(
            images=len(self.images),
            masks=sum(image.mask is not None for image in self.images) + len(self.masks),
            classes={name: sum(by_split.values()) for name, by_split in splits.items()},
            splits=splits,
            labels={each: self.class_of(each) for each in sorted({i.label for i in self.images})},
            tables=self.tables,
            samples=[
                Sample(file=each.file.path, class_name=self.class_of(each.label))
                for each in self.samples()
            ],
            skipped=self.skipped,
            notes=self.notes,
        )


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
