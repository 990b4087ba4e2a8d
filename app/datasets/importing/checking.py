"""Opens one image or mask, and says what would be stored of it."""

import io
from enum import StrEnum

from app.datasets.importing.labelling import Description
from app.datasets.importing.plan import Plan, PlannedFile, PlannedImage, PlannedMask, digest_of
from app.datasets.importing.sources import SourceFile
from app.datasets.models import MaskOrigin, MaskVerdict
from app.datasets.splits import SPLIT_WORDS
from ml import fingerprints
from ml.errors import InputError
from ml.images import check_mask, glance_at, read_mask
from ml.segmentation.doubts import doubts_about


def check_image(file: SourceFile, description: Description, mask_file: SourceFile | None) -> Plan:
    """The plan for one image and its mask."""
    plan, facts = Plan(), description.facts
    try:
        content = file.read()
        small, (width, height) = glance_at(io.BytesIO(content), fingerprints.SIDE)
        if description.problem:
            raise InputError(description.problem)
    except InputError as error:
        plan.skip(file, str(error))
        return plan
    image = PlannedImage(
        file=PlannedFile(path=str(file.path), digest=(digest := digest_of(content))),
        width=width,
        height=height,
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
            image.mask = planned_mask(mask_file, width, height)
        except InputError as error:
            plan.skip(mask_file, f"{error}, so {file.path.name} comes without a mask")
        else:
            image.mask.origin = _member(MaskOrigin, facts.get("mask_origin")) or MaskOrigin.GIVEN
            image.mask.verdict = _member(MaskVerdict, facts.get("mask_verdict"))
    return plan


def planned_mask(file: SourceFile, width: int, height: int) -> PlannedMask:
    content = file.read()
    mask = read_mask(io.BytesIO(content))
    check_mask(mask, width, height)
    return PlannedMask(path=str(file.path), digest=digest_of(content), doubts=doubts_about(mask))


def _member[Kind: StrEnum](kind: type[Kind], word: str | None) -> Kind | None:
    return next((each for each in kind if each == word), None)
