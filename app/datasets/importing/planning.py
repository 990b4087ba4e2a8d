"""The first step of an import: read and check everything, and change nothing."""

import io
from collections.abc import Sequence
from pathlib import PurePosixPath

from app.datasets import health
from app.datasets.importing import layout, limits, sources
from app.datasets.importing.checking import check_image, planned_mask
from app.datasets.importing.columns import Reading
from app.datasets.importing.labelling import Labelling, describe
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.plan import Plan, PlannedImage, Skipped
from app.datasets.importing.sources import Contents, Source, SourceFile
from app.datasets.models import Image, MaskOrigin, Split
from app.datasets.splits import complete_splits, looks_of, split_groups
from app.parallel import Report, in_parallel
from app.wording import count
from ml.errors import InputError


class MisreadError(InputError):
    """Other columns of these tables may make sense."""

    def __init__(self, text: str, tables: list[Reading]) -> None:
        super().__init__(text)
        self.tables = tables


def make_plan(source: Source, report: Report, earlier: Sequence[Image] = ()) -> Plan:
    """`earlier` are the images of the data set that the source is added to."""
    if source.only_masks and not earlier:
        raise InputError("Masks alone can only be added to a data set that has their images.")
    stored = {SourceFile(PurePosixPath(image.name), io.BytesIO): image for image in earlier}
    with sources.opened(source) as contents:
        pictures = layout.sort_pictures(contents, source, list(stored))
        if not (pictures.images or (earlier and pictures.masks)):
            raise InputError(f"{source.title} holds no images, such as JPEG or PNG files.")
        labelling = Labelling({})
        if pictures.images:
            labelling = describe(contents, pictures.images, source, is_added=bool(earlier))
        masks, strays = _pair_masks(pictures.masks, labelling, stored)

        plan = Plan(notes=labelling.notes, tables=labelling.readings, classes=labelling.classes)
        _take_over_classes(plan, labelling, earlier)
        _check_classes(plan, labelling)
        for part in in_parallel(
            lambda image: check_image(image, labelling.images[image], masks.get(image)),
            list(labelling.images),
            "Checking the images",
            report,
        ):
            plan.images += part.images
            plan.skipped += part.skipped
        later = [(stored[image], mask) for image, mask in masks.items() if image in stored]
        for part in in_parallel(
            lambda p: _check_later_mask(*p), later, "Checking the masks", report
        ):
            plan.masks |= part.masks
            plan.skipped += part.skipped
        plan.notes += _unopened(contents)
    _leave_out_what_is_there(plan, earlier)
    for mask, reason in strays.items():
        plan.skip(mask, reason)
    if not (plan.images or plan.masks):
        first = [f"{each.file}: {each.reason}." for each in plan.skipped[:1]]
        text = " ".join(["No image can be imported.", *first, *plan.notes])
        is_misread = any(description.problem for description in labelling.images.values())
        raise MisreadError(text, plan.tables if is_misread else [])
    known = ImageIndex(stored)
    absent = {name: why for name, why in labelling.absent.items() if not known.find(name)}
    plan.skipped += [Skipped(file=name, reason=why) for name, why in absent.items()]
    _split(plan, earlier)
    return plan


def _pair_masks(
    masks: list[SourceFile], labelling: Labelling, stored: dict[SourceFile, Image]
) -> tuple[dict[SourceFile, SourceFile], dict[SourceFile, str]]:
    """By an exported table where it names them, and else by their names."""
    index, named = ImageIndex(masks), {}
    for image, description in labelling.images.items():
        if found := index.find(description.facts.get("mask", "")):
            named[image] = found[0]
    taken = set(named.values())
    images = ImageIndex([*(each for each in labelling.images if each not in named), *stored])
    paired, strays = layout.pair_masks([m for m in masks if m not in taken], images, stored)
    return paired | named, strays


def _take_over_classes(plan: Plan, labelling: Labelling, earlier: Sequence[Image]) -> None:
    """What a person made of a label holds for it in any letter case."""
    labels = {image.label for image in earlier}
    known = {label.written.casefold(): label.class_name for label in labels}
    written = {each.facts.get("label", "") for each in labelling.images.values()}
    plan.classes |= {each: known[each.casefold()] for each in written if each.casefold() in known}
    plan.classes |= {label.written: label.class_name for label in labels}


def _check_classes(plan: Plan, labelling: Labelling) -> None:
    labels = {each.facts["label"] for each in labelling.images.values() if not each.problem}
    if len(classes := set(map(plan.class_of, labels))) > limits.MAX_CLASSES:
        raise MisreadError(
            f"The labels name {len(classes):,} classes, such as “{min(classes)}”, and the limit "
            f"is {limits.MAX_CLASSES}. Is the right column or folder taken for the label?",
            plan.tables,
        )


def _check_later_mask(image: Image, file: SourceFile) -> Plan:
    plan = Plan()
    try:
        mask = planned_mask(file, image)
        if image.mask_origin != MaskOrigin.GIVEN:
            plan.masks[image.id] = mask
        elif mask.digest != image.original_mask:
            raise InputError(f"{image.name} was given a mask before, which is never overwritten")
        else:
            raise InputError("it is in the data set already")
    except InputError as error:
        plan.skip(file, str(error))
    return plan


def _unopened(contents: Contents) -> list[str]:
    names = [file.path.name for file in contents.files if file.suffix == ".zip"]
    if not names:
        return []
    return [f"Not opened: {', '.join(names[:5])}. To use a zip that lies beside images, unpack it."]


def _leave_out_what_is_there(plan: Plan, earlier: Sequence[Image]) -> None:
    known = {(image.name, image.digest): image for image in earlier}
    new = []
    for image in plan.images:
        same = known.get((PurePosixPath(image.file.path).name, image.file.digest))
        if same is None:
            new.append(image)
            continue
        plan.skipped.append(Skipped(file=image.file.path, reason="it is in the data set already"))
        if image.mask and same.mask_origin != MaskOrigin.GIVEN:
            plan.masks[same.id] = image.mask
    plan.images = new


def _split(plan: Plan, earlier: Sequence[Image]) -> None:
    everything: list[Image | PlannedImage] = [*earlier, *plan.images]
    digests = [image.digest for image in earlier] + [image.file.digest for image in plan.images]
    looks = looks_of(digests, [image.fingerprint for image in everything])
    for image, look in zip(plan.images, looks[len(earlier) :], strict=True):
        image.look = look
    classes = [image.label.class_name for image in earlier]
    classes += [plan.class_of(image.label) for image in plan.images]
    rows = [
        health.Row(0, "", digest, look, name, image.split or "", image.lesion, image.patient)
        for image, digest, look, name in zip(everything, digests, looks, classes, strict=True)
    ]
    given = [Split(image.split) if image.split else None for image in everything]
    splits = complete_splits(given, split_groups(rows), [row.class_name for row in rows])
    for image, split in zip(plan.images, splits[len(earlier) :], strict=True):
        image.split = split
    if None in given:
        plan.notes.append(
            f"{count(given.count(None), 'image')} came with no split. They are dealt 70/15/15, "
            "with each patient and lesion kept together."
        )
    if not earlier and Split.VAL in splits and Split.TRAIN in given and Split.VAL not in given:
        plan.notes.append("No validation images were given, so 15% of the training images serve.")
    if not earlier:
        settled = [row._replace(split=split) for row, split in zip(rows, splits, strict=True)]
        plan.notes += [each.text for each in health.among(settled)]
