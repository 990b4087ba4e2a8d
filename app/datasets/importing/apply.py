"""The second step of an import: store all of a plan, or none of it."""

from pathlib import Path, PurePosixPath

from sqlalchemy import insert
from sqlalchemy.orm import Session

from app.datasets import service
from app.datasets.classes import class_of
from app.datasets.importing import sources
from app.datasets.importing.plan import Plan, PlannedFile, Report, digest_of, in_parallel
from app.datasets.importing.sources import Source, SourceFile
from app.datasets.models import Dataset, Image, Label
from app.home import Home
from ml.errors import InputError


def stage(home: Home, source: Source, plan: Plan, staging: Path, report: Report) -> None:
    """Copy the files that the store lacks into a folder of their own, named by content."""

    def copy(pair: tuple[PlannedFile, SourceFile | None]) -> None:
        planned, file = pair
        try:
            content = file.read() if file else b""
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
        wanted += [(image.mask, masks.get(image.mask.path)) for image in plan.images if image.mask]
        distinct = {planned.digest: (planned, file) for planned, file in wanted}
        new = [pair for digest, pair in distinct.items() if not home.stored_file(digest).exists()]
        list(in_parallel(copy, new, "Copying the images", report))


def store(home: Home, session: Session, plan: Plan, staging: Path, name: str, user: int) -> Dataset:
    dataset = Dataset(name=service.free_name(session, name), user_id=user)
    session.add(dataset)
    session.flush()
    labels = {
        written: Label(dataset_id=dataset.id, written=written, class_name=class_of(written))
        for written in sorted({image.label for image in plan.images})
    }
    session.add_all(labels.values())
    session.flush()
    rows = [
        image.model_dump(include={"width", "height", "split", "lesion", "patient", "details"})
        | {
            "dataset_id": dataset.id,
            "label_id": labels[image.label].id,
            "name": PurePosixPath(image.file.path).name,
            "digest": image.file.digest,
            "mask_name": image.mask and PurePosixPath(image.mask.path).name,
            "mask_digest": image.mask and image.mask.digest,
            "original_mask": image.mask and image.mask.digest,
            "mask_origin": image.mask and image.mask.origin,
            "mask_flaws": image.mask.doubts.flaws if image.mask else [],
            "mask_doubt": image.mask.doubts.rank if image.mask else 0,
        }
        for image in plan.images
    ]
    session.execute(insert(Image).execution_options(render_nulls=True), rows)
    # Last, so that files reach the store only when nothing but the commit is left to fail.
    for file in staging.iterdir():
        target = home.stored_file(file.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
    return dataset
