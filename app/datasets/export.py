"""A data set as one zip that imports again unchanged."""

import io
import zipfile
from collections import Counter
from collections.abc import Buffer, Iterator
from pathlib import Path, PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.datasets.importing.publishers import EXPORTED, EXPORTED_CLASSES
from app.datasets.models import Dataset, Image, MaskOrigin
from app.home import Home
from app.spreadsheets import as_csv

type Contents = dict[str, Path | bytes]


def contents(home: Home, session: Session, dataset: Dataset) -> Contents:
    its = select(Image).filter_by(dataset_id=dataset.id).order_by(Image.id)
    images = session.scalars(its.options(undefer(Image.details), undefer(Image.mask_flaws))).all()
    stems = Counter(PurePosixPath(image.name).stem.casefold() for image in images)
    files: Contents = {}
    rows = []
    for image in images:
        stem = PurePosixPath(image.name).stem
        folder = f"{image.id}/" if stems[stem.casefold()] > 1 else ""
        row = {f"{k}_as_given" if k in EXPORTED else k: v for k, v in image.details.items()} | {
            "image": f"images/{folder}{image.name}",
            "label": image.label.written,
            "excluded": "yes" if image.excluded else "",
            **{k: getattr(image, k) for k in ("split", "lesion", "patient", "licence", "credit")},
        }
        files[row["image"]] = home.stored_file(image.digest)
        original = None if "empty" in image.mask_flaws else image.original_mask
        if mask := image.mended_mask or original:
            given_name = None if image.mended_mask else image.mask_name
            suffix = PurePosixPath(given_name or "").suffix or ".png"
            row["mask"] = f"masks/{folder}{stem}_segmentation{suffix}"
            row["mask_origin"] = MaskOrigin.GIVEN if image.mended_mask else image.mask_origin
            row["mask_verdict"] = image.mask_verdict
            files[row["mask"]] = home.stored_file(mask)
        rows.append(row)
    names = list(dict.fromkeys([*EXPORTED, *(name for row in rows for name in row)]))
    classes = sorted({(image.label.written, image.label.class_name) for image in images})
    return {
        "metadata.csv": as_csv([names, *([row.get(name) for name in names] for row in rows)]),
        EXPORTED_CLASSES: as_csv([("label", "class"), *classes]),
    } | files


def as_zip(files: Contents) -> Iterator[bytes]:
    """Piece by piece, so that no copy of the whole is ever held."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, file in files.items():
            archive.writestr(name, file if isinstance(file, bytes) else file.read_bytes())
            yield pipe.drain()
    yield pipe.drain()


def write_zip(files: Contents, out: Path) -> None:
    with out.open("xb") as target:
        try:
            target.writelines(as_zip(files))
        except BaseException:
            out.unlink()
            raise


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: Buffer) -> int:
        self._pieces.append(bytes(piece))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
