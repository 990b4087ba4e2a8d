"""Label tables: which row is about which image, and which column says what."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

import charset_normalizer

from app.datasets.importing.sources import SourceFile
from ml.errors import InputError
from ml.images import SUFFIXES

TABLE_SUFFIXES = (".csv", ".tsv")
# The most specific first: a bare "id" may be a row number that happens to name files too.
ID_COLUMNS = ("image_id", "image", "image_name", "isic_id", "filename", "file_name", "file", "id")
COLUMNS = {
    "label": ("dx", "label", "class", "diagnosis", "category", "benign_malignant", "target"),
    "split": ("split", "subset", "set", "partition"),
    "lesion": ("lesion_id", "lesion"),
    "patient": ("patient_id", "patient"),
}
_KNOWN_COLUMNS = frozenset(ID_COLUMNS).union(*COLUMNS.values())
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"})


class ImageIndex:
    """Finds images by the names that tables give them: with or without folder and extension."""

    def __init__(self, images: Iterable[SourceFile]) -> None:
        self._by_stem: defaultdict[str, list[SourceFile]] = defaultdict(list)
        for image in images:
            self._by_stem[image.path.stem.casefold()].append(image)

    def with_stem(self, stem: str) -> list[SourceFile]:
        return self._by_stem.get(stem.casefold(), [])

    def find(self, written: str) -> list[SourceFile]:
        *folders, name = written.replace("\\", "/").casefold().split("/")
        stem, dot, extension = name.rpartition(".")
        found = self.with_stem(stem if dot + extension in SUFFIXES else name)
        if len(found) > 1:
            tail = PurePosixPath(*folders, name).parts
            for spell in (PurePosixPath.as_posix, lambda path: str(path.with_suffix(""))):
                exact = [
                    image
                    for image in found
                    if tuple(spell(image.path).casefold().split("/")[-len(tail) :]) == tail
                ]
                if exact:
                    return exact
        return found


@dataclass(frozen=True)
class Row:
    image: str
    facts: dict[str, str]
    """Those of label, split, lesion and patient that the row gives."""
    cells: dict[str, str]


@dataclass(frozen=True)
class LabelTable:
    name: str
    columns: list[str]
    has_labels: bool
    rows: list[Row]


def read_table(file: SourceFile, images: ImageIndex, *, guess_label: bool) -> LabelTable | None:
    """None when no column names an image. `guess_label` takes a lone other column for the label."""
    lines = _lines(file)
    start = next((n for n, line in enumerate(lines) if _is_header(line)), None)
    if start is None and lines and any(images.find(cell) for cell in lines[0]):
        columns, body = [f"column_{n + 1}" for n in range(len(lines[0]))], lines
    elif lines:
        columns, body = (
            [_column_name(cell) for cell in lines[start or 0]],
            lines[(start or 0) + 1 :],
        )
    else:
        return None
    records = [dict(zip(columns, line, strict=False)) for line in body]
    columns = [name for name in columns if any(record.get(name) for record in records)]

    named = {name: {record.get(name, "") for record in records} for name in columns}
    matches = {name: sum(bool(images.find(value)) for value in named[name]) for name in columns}
    if not any(matches.values()):
        return None
    preference = {name: -rank for rank, name in enumerate(ID_COLUMNS)}
    id_column = max(columns, key=lambda name: (matches[name], preference.get(name, -math.inf)))

    others = [name for name in columns if name != id_column]
    meanings = _meanings(others, records)
    if guess_label and len(others) == 1 and not meanings:
        meanings["label"] = others[0]
    rows = [
        Row(
            record[id_column],
            {fact: record[name] for fact, name in meanings.items() if _is_given(record.get(name))},
            record,
        )
        for record in records
        if record.get(id_column)
    ]
    return LabelTable(file.path.name, columns, "label" in meanings, rows)


def _lines(file: SourceFile) -> list[list[str]]:
    try:
        decoded = charset_normalizer.from_bytes(file.read()).best()
        if decoded is None:
            raise InputError("it is not text; save it as CSV")
        text = str(decoded)
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=max(",;\t", key=lambda mark: sum(mark in line for line in text.splitlines())),
            skipinitialspace=True,
        )
        return [[cell.strip() for cell in line] for line in reader if "".join(line).strip()]
    except (InputError, csv.Error) as error:
        raise InputError(f"The table {file.path.name} cannot be used: {error}.") from error


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.casefold())


def _is_header(line: list[str]) -> bool:
    return sum(map(bool, line)) > 1 and any(_column_name(cell) in _KNOWN_COLUMNS for cell in line)


def _is_given(value: str | None) -> bool:
    return value is not None and value.casefold() not in _BLANKS


def _meanings(columns: list[str], records: list[dict[str, str]]) -> dict[str, str]:
    """For each fact, the column that holds it."""
    meanings = {}
    for fact, names in COLUMNS.items():
        present = [name for name in names if name in columns]
        mostly_given = [
            name
            for name in present
            if 2 * sum(_is_given(record.get(name)) for record in records) > len(records)
        ]
        if present:
            meanings[fact] = (mostly_given or present)[0]
    return meanings
