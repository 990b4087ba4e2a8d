"""The second step of an import: store all of a plan, or none of it."""

import itertools
from pathlib import Path, PurePosixPath
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.datasets import service
from app.datasets.importing import sources
from app.datasets.importing.plan import Plan, PlannedFile, PlannedMask, digest_of
from app.datasets.importing.sources import Source, SourceFile
from app.datasets.models import Dataset, Image, Label, MaskOrigin, MaskVerdict
from app.datasets.splits import looks_of
from app.home import Home
from app.parallel import Report, in_parallel
from ml.errors import InputError

_ROWS_AT_ONCE = 2000
_AS_PLANNED = {"width", "height", "fingerprint", "look", "split", "lesion", "patient", "details"}
_AS_PLANNED |= {"licence", "credit", "excluded", "turn"}


def stage(home: Home, source: Source, plan: Plan, staging: Path, report: Report) -> None:
    """Copy the files that the store lacks into a folder of their own, named by content."""

    def copy(pair: tuple[PlannedFile, SourceFile | None]) -> None:
        planned, file = pair
        try:
            content = planned.stored(file.read()) if file else b""
        except InputError as error:
            raise InputError(f"{planned.path} cannot be imported: {error}.") from error
        if digest_of(content) != planned.digest:
            raise InputError(f"{planned.path} has changed or gone since it was checked.")
        (staging / planned.digest).write_bytes(content)

    staging.mkdir(parents=True, exist_ok=True)
    with sources.opened(source) as contents:
        files = {str(file.path): file for file in contents.files}
        masks = {str(file.path): file for file in contents.masks or contents.files}
        wanted = [(image.file, files.get(image.file.path)) for image in plan.images]
        wanted += [(mask, masks.get(mask.path)) for mask in _masks(plan)]
        distinct = {planned.digest: (planned, file) for planned, file in wanted}
        new = [pair for digest, pair in distinct.items() if not home.stored_file(digest).exists()]
        list(in_parallel(copy, new, "Copying the images", report))


def store(home: Home, session: Session, plan: Plan, staging: Path, dataset: Dataset) -> None:
    """Into a data set that is new or not."""
    is_new = not session.scalar(select(Image.id).filter_by(dataset_id=dataset.id).limit(1))
    if dataset.revision != plan.revision:
        raise InputError(f"{dataset.name} has changed since the preview. Check the files again.")
    labels = {each.written: each for each in service.labels_of(session, dataset)}
    for written in sorted({image.label for image in plan.images} - labels.keys()):
        labels[written] = Label(
            dataset_id=dataset.id, written=written, class_name=plan.class_of(written)
        )
    session.add_all(labels.values())
    session.flush()
    rows = (
        image.model_dump(include=_AS_PLANNED)
        | _mask_columns(image.mask)
        | {
            "dataset_id": dataset.id,
            "label_id": labels[image.label].id,
            "name": PurePosixPath(image.file.path).name,
            "digest": image.file.digest,
        }
        for image in plan.images
    )
    for some in itertools.batched(rows, _ROWS_AT_ONCE, strict=False):
        session.execute(insert(Image).execution_options(render_nulls=True), some)
    if not is_new:
        _join_earlier(session, plan, dataset)

    # Last, so that files reach the store only when nothing but the commit is left to fail.
    staged = {file.name for file in staging.iterdir()}
    for file in (*(image.file for image in plan.images), *_masks(plan)):
        if file.digest not in staged and not home.stored_file(file.digest).exists():
            raise InputError("A data set with the same files was deleted meanwhile. Try again.")
    for digest in staged:
        target = home.stored_file(digest)
        target.parent.mkdir(parents=True, exist_ok=True)
        (staging / digest).replace(target)


def _join_earlier(session: Session, plan: Plan, dataset: Dataset) -> None:
    images = service.images_of(session, dataset, excluded_too=True)
    looks = looks_of([image.digest for image in images], [image.fingerprint for image in images])
    for image, look in zip(images, looks, strict=True):
        image.look = look
        if (mask := plan.masks.get(image.id)) and image.mask_origin != MaskOrigin.GIVEN:
            # What a person has mended stays on top.
            kept = {"mask_digest", "mask_verdict"} if image.mended_mask else set()
            for name, value in _mask_columns(mask).items():
                if name not in kept:
                    setattr(image, name, value)
    dataset.revision += 1


def _masks(plan: Plan) -> list[PlannedMask]:
    return [*(image.mask for image in plan.images if image.mask), *plan.masks.values()]


def _mask_columns(mask: PlannedMask | None) -> dict[str, Any]:
    return {
        "mask_name": mask and PurePosixPath(mask.path).name,
        "mask_digest": mask.digest if mask and mask.verdict is not MaskVerdict.REJECTED else None,
        "original_mask": mask and mask.digest,
        "mask_origin": mask and mask.origin,
        "mask_verdict": mask and mask.verdict,
        "mask_flaws": mask.doubts.flaws if mask else [],
        "mask_doubt": mask.doubts.rank if mask else 0,
    }
