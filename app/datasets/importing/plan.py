"""The first step of an import: read and check everything, and change nothing."""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from app.datasets.classes import class_of
from app.datasets.importing import layout, sources
from app.datasets.importing.labelling import Description, describe
from app.datasets.importing.sources import Source, SourceFile
from app.datasets.importing.tables import ImageIndex
from app.datasets.models import MaskOrigin, Split
from app.datasets.splits import SPLIT_WORDS, complete_splits, split_groups
from ml.errors import InputError
from ml.images import check_mask, read_image, read_mask
from ml.segmentation.doubts import Doubts, doubts_about

MAX_CLASSES = 200

type Report = Callable[[str, float], None]


class Skipped(BaseModel):
    file: str
    reason: str


class PlannedFile(BaseModel):
    path: str
    digest: str


class PlannedMask(PlannedFile):
    doubts: Doubts
    origin: MaskOrigin = MaskOrigin.GIVEN


class PlannedImage(BaseModel):
    file: PlannedFile
    mask: PlannedMask | None = None
    width: int
    height: int
    label: str
    split: Split | None
    lesion: str | None
    patient: str | None
    details: dict[str, str]

    @property
    def digest(self) -> str:
        return self.file.digest


class Summary(BaseModel):
    images: int
    masks: int
    classes: dict[str, int]
    splits: dict[str, dict[Split, int]]
    """For each class, its images in each split."""
    skipped: list[Skipped]
    notes: list[str]


class Plan(BaseModel):
    images: list[PlannedImage] = []
    skipped: list[Skipped] = []
    notes: list[str] = []

    def skip(self, file: SourceFile, reason: str) -> None:
        self.skipped.append(Skipped(file=str(file.path), reason=reason))

    def summary(self) -> Summary:
        counts = Counter((class_of(image.label), image.split) for image in self.images)
        names = sorted({name for name, _ in counts})
        splits = {name: {split: counts[name, split] for split in Split} for name in names}
        return Summary(
            images=len(self.images),
            masks=sum(image.mask is not None for image in self.images),
            classes={name: sum(by_split.values()) for name, by_split in splits.items()},
            splits=splits,
            skipped=self.skipped,
            notes=self.notes,
        )


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], phase: str, report: Report
) -> Iterator[Result]:
    threads = min(os.process_cpu_count() or 1, 8)
    with ThreadPoolExecutor(threads) as pool:
        for done, result in enumerate(pool.map(work, items, buffersize=8 * threads), 1):
            report(phase, done / len(items))
            yield result


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def make_plan(source: Source, report: Report) -> Plan:
    with sources.opened(source) as contents:
        pictures = layout.sort_pictures(contents)
        if not pictures.images:
            raise InputError(f"{source.path.name} holds no images, such as JPEG or PNG files.")
        index = ImageIndex(pictures.images)
        labelling = describe(contents, pictures.images, index)
        masks, stray_masks = layout.pair_masks(pictures.masks, index)

        plan = Plan(notes=labelling.notes)
        for part in in_parallel(
            lambda image: _check(image, labelling.images[image], masks.get(image)),
            pictures.images,
            "Checking the images",
            report,
        ):
            plan.images += part.images
            plan.skipped += part.skipped
            plan.notes += part.notes
    if not plan.images:
        first = plan.skipped[0]
        raise InputError(
            " ".join([f"No image can be imported. {first.file}: {first.reason}.", *plan.notes])
        )
    for mask, reason in stray_masks.items():
        plan.skip(mask, reason)
    plan.skipped += [Skipped(file=name, reason=why) for name, why in labelling.absent.items()]
    _split(plan)
    return plan


def _check(file: SourceFile, description: Description, mask_file: SourceFile | None) -> Plan:
    """The plan for one image and its mask."""
    plan, facts = Plan(), description.facts
    try:
        content = file.read()
        width, height = read_image(io.BytesIO(content)).size
        if description.problem:
            raise InputError(description.problem)
    except InputError as error:
        plan.skip(file, str(error))
        return plan
    image = PlannedImage(
        file=PlannedFile(path=str(file.path), digest=digest_of(content)),
        width=width,
        height=height,
        label=facts["label"],
        split=SPLIT_WORDS.get(facts.get("split", "").casefold()),
        lesion=facts.get("lesion"),
        patient=facts.get("patient"),
        details=description.cells,
    )
    plan.images.append(image)
    if mask_file:
        try:
            image.mask = _planned_mask(mask_file, width, height)
        except InputError as error:
            plan.skip(mask_file, f"{error}, so {file.path.name} comes without a mask")
    return plan


def _planned_mask(file: SourceFile, width: int, height: int) -> PlannedMask:
    content = file.read()
    mask = read_mask(io.BytesIO(content))
    check_mask(mask, width, height)
    return PlannedMask(path=str(file.path), digest=digest_of(content), doubts=doubts_about(mask))


def _split(plan: Plan) -> None:
    images = plan.images
    classes = [class_of(image.label) for image in images]
    if len(set(classes)) > MAX_CLASSES:
        raise InputError(
            f"The labels name {len(set(classes)):,} classes, such as “{classes[0]}”, and the limit "
            f"is {MAX_CLASSES}. Is the right column or folder taken for the label?"
        )
    given = [image.split for image in images]
    splits = complete_splits(given, split_groups(images), classes)
    for image, split in zip(images, splits, strict=True):
        image.split = split
    if None in given:
        plan.notes.append(
            f"{given.count(None):,} images came with no split, and are split 70/15/15 "
            "with each patient and lesion kept together."
        )
    if Split.VAL in splits and Split.TRAIN in given and Split.VAL not in given:
        plan.notes.append("No validation images were given, so 15% of the training images serve.")
