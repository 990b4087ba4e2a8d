"""Reads a folder laid out as ham10000 is, for work that needs no database."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ml.samples import File, Sample


def samples_in(folder: Path, split: str | None, classes: Sequence[str] = ()) -> list[Sample]:
    """Of all splits and classes, unless some are named."""
    with (folder / "metadata.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if split is None or row["split"] == split]
    classes = classes or sorted({row["dx"] for row in rows})
    lesions = {_lesion(row): number for number, row in enumerate(rows)}
    return [
        Sample(
            number,
            row["image_id"],
            File.at(folder / f"images/{row['image_id']}.jpg"),
            File.at(folder / f"masks/{row['image_id']}_segmentation.png"),
            classes.index(row["dx"]),
            lesions[_lesion(row)],
        )
        for number, row in enumerate(rows)
        if row["dx"] in classes
    ]


def _lesion(row: dict[str, str]) -> str:
    return row.get("lesion_id") or row["image_id"]
