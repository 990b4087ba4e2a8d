import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(lines: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_as_text, line) for line in lines)
    return buffer.getvalue().encode()


def _as_text(value: object) -> object:
    """Or a spreadsheet would run a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def as_typed(cell: str) -> str:
    """What a cell held before it was marked as text."""
    return cell[1:] if cell[:1] == "'" and cell.startswith(_FORMULA_STARTS, 1) else cell
