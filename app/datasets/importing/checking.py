"""Opens one image or mask, and says what would be stored of it."""

import io
from enum import StrEnum

from app.datasets.importing.labelling import Description
from app.datasets.importing.plan import Plan, PlannedFile, PlannedImage, PlannedMask, digest_of
from app.datasets.importing.sources import SourceFile
from app.datasets.models import Image, MaskOrigin, MaskVerdict
from app.datasets.splits import SPLIT_WORDS
from ml import fingerprints
from ml.errors import InputError
from ml.images import check_mask, fits, glance_at, read_mask, turned
from ml.segmentation.doubts import doubts_about


def check_image(file: SourceFile, description: Description, mask_file: SourceFile | None) -> Plan:
    """The plan for one image and its mask."""
    plan, facts = Plan(), description.facts
    try:
        content = file.read()
        small, (width, height), turn = glance_at(io.BytesIO(content), fingerprints.SIDE)
        if description.problem:
            raise InputError(description.problem)
    except InputError as error:
        plan.skip(file, str(error))
        return plan
    image = PlannedImage(
        file=PlannedFile(path=str(file.path), digest=(digest := digest_of(content))),
        width=width,
        height=height,
        turn=turn,
        fingerprint=fingerprints.fingerprint(small),
        look=digest,
        label=facts["label"],
        split=SPLIT_WORDS.get(facts.get("split", "").casefold()),
        lesion=facts.get("lesion"),
        patient=facts.get("patient"),
        licence=facts.get("licence"),
        credit=facts.get("credit"),
        excluded=facts.get("excluded", "").casefold() == "yes",
        details=description.details,
    )
    plan.images.append(image)
    if mask_file:
        try:
            image.mask = planned_mask(mask_file, image)
        except InputError as error:
            plan.skip(mask_file, f"{error}, so {file.path.name} comes without a mask")
        else:
            image.mask.origin = _member(MaskOrigin, facts.get("mask_origin")) or MaskOrigin.GIVEN
            image.mask.verdict = _member(MaskVerdict, facts.get("mask_verdict"))
    return plan


def planned_mask(file: SourceFile, image: Image | PlannedImage) -> PlannedMask:
    content, turn = file.read(), None
    mask = read_mask(io.BytesIO(content))
    if image.turn is not None and not fits(mask, image.width, image.height):
        # It was drawn by a tool that shows a photograph sideways, as its pixels lie.
        mask, turn = turned(mask, image.turn), image.turn
    check_mask(mask, image.width, image.height)
    planned = PlannedMask(path=str(file.path), digest="", doubts=doubts_about(mask), turn=turn)
    planned.digest = digest_of(planned.stored(content))
    return planned


def _member[Kind: StrEnum](kind: type[Kind], word: str | None) -> Kind | None:
    return next((each for each in kind if each == word), None)
