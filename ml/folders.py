"""Reads a folder laid out as ham10000 is, for work that needs no database."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ml.samples import File, Sample


def samples_in(folder: Path, split: str, classes: Sequence[str] = ()) -> list[Sample]:
    """Of all classes, unless some are named."""
    with (folder / "metadata.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == split]
    classes = classes or sorted({row["dx"] for row in rows})
    lesions = {row["lesion_id"]: number for number, row in enumerate(rows)}
    return [
        Sample(
            number,
            row["image_id"],
            File.at(folder / f"images/{row['image_id']}.jpg"),
            File.at(folder / f"masks/{row['image_id']}_segmentation.png"),
            classes.index(row["dx"]),
            lesions[row["lesion_id"]],
        )
        for number, row in enumerate(rows)
        if row["dx"] in classes
    ]
