"""A text table or a workbook, as lines of cells."""

import csv
import io
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import charset_normalizer
lazy import openpyxl

from app.datasets.importing import limits
from app.datasets.importing.sources import SourceFile
from app.spreadsheets import as_typed
from ml.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm")
OLD_WORKBOOKS = (".xls", ".ods", ".numbers")
_LINES_SAMPLED = 200

type Lines = list[list[str]]


def sheets_in(file: SourceFile) -> dict[str, Lines]:
    """By title. With no empty lines, and no spaces around a cell."""
    try:
        if file.suffix in OLD_WORKBOOKS:
            raise InputError("this kind of workbook is not read; save it as XLSX or CSV")
        content = file.read(limits.MAX_TABLE_BYTES)
        return _workbook(content) if file.suffix in WORKBOOKS else {"": _tidied(_text(content))}
    except (InputError, csv.Error) as error:
        raise InputError(f"The table {file.path.name} cannot be used: {error}.") from error


def _text(content: bytes) -> Iterator[list[str]]:
    _check_size(rows=max(content.count(b"\n"), content.count(b"\r")) - 1)
    _check_size(cells=max(map(content.count, b",;\t|")))
    decoded = charset_normalizer.from_bytes(content).best()
    if decoded is None:
        raise InputError("it is not text; save it as CSV")
    text = str(decoded)

    def parted_by(mark: str) -> Iterator[list[str]]:
        lines: Iterable[str] = io.StringIO(text, newline="")
        if mark == "|":  # Two bars part groups of columns.
            lines = (line.replace("||", "|") if line[:2] == "||" else line for line in lines)
        return csv.reader(lines, delimiter=mark, skipinitialspace=True)

    def regularity(mark: str) -> tuple[int, int]:
        widths = Counter(map(len, itertools.islice(parted_by(mark), _LINES_SAMPLED)))
        return max(((lines, width) for width, lines in widths.items() if width > 1), default=(0, 0))

    mark = max("\t;|,", key=regularity)
    _check_size(columns=regularity(mark)[1])
    return parted_by(mark)


def _workbook(content: bytes) -> dict[str, Lines]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_TABLE_BYTES:
                raise InputError(f"it unpacks to more than {limits.MAX_TABLE_BYTES // 2**20} MB")
            _check_size(rows=sum(archive.read(e).count(b"</row>") for e in archive.infolist()) - 1)
        with warnings.catch_warnings(action="ignore"):  # About styles that it does not know.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            return {
                each.title: _tidied(each.iter_rows(values_only=True)) for each in book.worksheets
            }
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError(f"it is damaged, or protected by a password ({error})") from error


def _tidied(lines: Iterable[Sequence[object]]) -> Lines:
    tidy, cells = [], 0
    for line in lines:
        cells += len(line) + 1
        _check_size(cells=cells)
        texts = [
            "" if cell is None else as_typed(str(cell).replace("\0", "").strip()) for cell in line
        ]
        if "".join(texts).strip("-=:"):  # Or it is empty, or a ruled line.
            tidy.append(texts)
    return tidy


def _check_size(rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(f"it has more than {limits.MAX_ROWS:,} rows")
    if columns > limits.MAX_COLUMNS:
        raise InputError(f"it has more than {limits.MAX_COLUMNS:,} columns")
    if cells > limits.MAX_CELLS:
        raise InputError(f"it has more than {limits.MAX_CELLS:,} cells")
