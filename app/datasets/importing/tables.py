"""A sheet as a table: where its header is, and which columns name images."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from app.datasets.importing.names import ImageIndex
from app.datasets.importing.publishers import Publisher, publisher_of
from app.datasets.importing.sheets import Lines
from app.datasets.importing.sources import SourceFile

USUAL_NAMES = {
    "image": (
        *("image_id", "image", "image_name", "isic_id", "img_id", "filename", "file_name"),
        *("file", "path", "image_path"),
    ),
    "label": ("dx", "label", "class", "diagnosis", "diagnostic", "category"),
    "split": ("split", "subset", "set", "partition"),
    "lesion": ("lesion_id", "lesionid", "lesion_no", "lesion_number", "lesion"),
    "patient": ("patient_id", "patientid", "patient_no", "patient_number", "patient"),
    "licence": ("copyright_license", "license", "licence"),
    "credit": ("attribution", "credit"),
}
BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unk", "-", "?"})
COARSE_LABELS = ("benign_malignant", "target")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_HEADINGS = frozenset({"id", "name", *COARSE_LABELS}).union(*USUAL_NAMES.values())


@dataclass(frozen=True)
class Table:
    file: SourceFile
    sheet: str
    titles: dict[str, str]
    """For each column's name, its heading as written."""
    columns: dict[str, list[str]]
    """The cells of each column that has any."""
    overlong: frozenset[int]
    """Rows with more cells than the header."""
    images_named: dict[str, int]

    @property
    def name(self) -> str:
        return self.file.path.name

    @functools.cached_property
    def publisher(self) -> Publisher:
        return publisher_of(self.titles)


@dataclass(frozen=True)
class Fact:
    """One thing that a table says of its images."""

    columns: list[str]
    values: list[str]
    """For each row. Empty where it says nothing."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why some rows cannot be trusted."""


def column_name(heading: str) -> str:
    return re.sub(r"[\s.-]+", "_", _HUMP.sub("_", heading).casefold().strip("# "))


def table_in(file: SourceFile, sheet: str, lines: Lines, images: ImageIndex) -> Table | None:
    """None when no column names an image."""
    names_image = functools.lru_cache(2**16)(lambda cell: bool(images.find(cell)))
    header, body = _parted(lines, names_image)
    titles: dict[str, str] = {}
    for number, title in enumerate(header, 1):
        name = column_name(title) or f"column_{number}"
        titles[f"{name}_({number})" if name in titles else name] = title
    cells = {
        name: [line[at] if at < len(line) else "" for line in body]
        for at, name in enumerate(titles)
    }
    columns = {name: values for name, values in cells.items() if any(values)}
    named = {name: sum(map(names_image, set(values))) for name, values in columns.items()}
    overlong = frozenset(row for row, line in enumerate(body) if any(line[len(header) :]))
    return Table(file, sheet, titles, columns, overlong, named) if any(named.values()) else None


def _parted(lines: Lines, names_image: Callable[[str], bool]) -> tuple[list[str], Lines]:
    """The header, blank if there is none, and the lines under it."""

    def filled(line: list[str]) -> int:
        return len(line) - line.count("")

    least = min(2, max(map(filled, lines), default=0))
    rows = (n for n, line in enumerate(lines) if filled(line) >= least)
    first = next((n for n in rows if any(map(names_image, lines[n]))), None)
    if first is None:
        return [], []
    width = max(map(len, lines[first:]))
    values = {pair for line in lines[first:] for pair in enumerate(line) if pair[1]}

    def merit(number: int) -> tuple[int, int, int]:
        line = lines[number]
        known = sum(column_name(cell) in _HEADINGS for cell in line)
        is_like_a_row = not values.isdisjoint(enumerate(line))
        if filled(line) < least or (is_like_a_row and not known):
            return 0, 0, 0
        return known, filled(line), number

    at = max(range(first), key=merit, default=None)
    if at is None or not any(merit(at)):
        return [""] * width, [line for line in lines if filled(line) >= least]
    header, start = lines[at], at + 1
    # A workbook has no ragged rows, only unnamed columns.
    if sum(len(line) > len(header) for line in lines[start:]) > (len(lines) - start) / 2:
        header = header + [""] * (width - len(header))
    named = next(n for n, cell in enumerate(lines[first]) if names_image(cell))
    if start < first and not any(lines[start][named : named + 1]):
        below = lines[start] + [""] * len(header)  # The second line of a header with merged cells.
        header, start = [b or a for a, b in zip(header, below, strict=False)], start + 1
    return header, [line for line in lines[start:] if line != header]
