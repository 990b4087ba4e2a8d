"""Tables with one column for each class, and a tick in one of them."""

import contextlib
import unicodedata
from collections import Counter
from collections.abc import Iterable

from app.datasets.classes import CLASS_TITLES, class_of
from app.datasets.importing.tables import BLANKS, Fact, Table

_WORDS = dict.fromkeys(("x", "true", "yes", "y", "✓"), 1) | dict.fromkeys(("false", "no", "n"), 0)
_BLANK, _ODD = 2, 3
_MOST_ODD = 0.25

type Ticks = dict[str, list[int]]
"""For each column and row: 0, 1, `_BLANK` or `_ODD`."""


def of_known_classes(table: Table) -> Fact | None:
    """One column alone could be anything, such as a family's history of melanoma."""
    ticks = _ticks_in(table, table.columns)
    chosen = {name: marks for name, marks in ticks.items() if class_of(name) in CLASS_TITLES}
    if len(chosen) < 2:
        return None
    # A column such as SCC is one more class if it is ticked only where no other is.
    covered, more = [1 in row for row in zip(*chosen.values(), strict=True)], {}
    for name, marks in ticks.items():
        rows = [row for row, mark in enumerate(marks) if mark == 1]
        if rows and not any(covered[row] for row in rows):
            more[name] = marks
            covered = [was or mark == 1 for was, mark in zip(covered, marks, strict=True)]
    is_complete = len(chosen) > 2 or all(covered)
    return _labels(table, chosen | more if is_complete else chosen, table.publisher.unflagged)


def of_all(table: Table, names: list[str]) -> Fact | None:
    """If these columns are nothing but ticks, with one in each row, or one column of a class."""
    ticks = _ticks_in(table, names)
    if not names or len(ticks) < len(names):
        return None
    if len(names) == 1:
        title = table.titles[names[0]]
        is_class = names[0].removeprefix("is_") in (*CLASS_TITLES, *CLASS_TITLES.values())
        return _labels(table, ticks, f"not {title}") if is_class else None
    label = _labels(table, ticks, "")
    return label if all(label.values) and not label.problems else None


def _mark(cell: str) -> int:
    word = unicodedata.normalize("NFKC", cell).casefold()
    if word in BLANKS:
        return _BLANK
    with contextlib.suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(word.replace(",", ".")), _ODD)
    return _WORDS.get(word, _ODD)


def _ticks_in(table: Table, names: Iterable[str]) -> Ticks:
    found = {}
    for name in names:
        counts = Counter(table.columns[name])
        marks = {cell: _mark(cell) for cell in counts}
        odd = sum(count for cell, count in counts.items() if marks[cell] == _ODD)
        if odd <= _MOST_ODD * counts.total() and not {0, 1}.isdisjoint(marks.values()):
            # Where nobody writes a 0, a blank is one.
            blank = _BLANK if 0 in marks.values() else 0
            found[name] = [blank if marks[c] == _BLANK else marks[c] for c in table.columns[name]]
    return found


def _labels(table: Table, ticks: Ticks, unflagged: str) -> Fact:
    titles, values, problems = [table.titles[name] for name in ticks], [], {}
    for row, marks in enumerate(zip(*ticks.values(), strict=True)):
        ticked = [title for title, mark in zip(titles, marks, strict=True) if mark == 1]
        if _ODD in marks:
            name = list(ticks)[marks.index(_ODD)]
            problems[row] = (
                f"has “{table.columns[name][row]}” under {table.titles[name]}, not 0 or 1"
            )
        elif len(ticked) > 1:
            problems[row] = f"ticks several classes: {', '.join(ticked)}"
        label = ticked[0] if ticked else "" if any(marks) else unflagged
        values.append("" if label.casefold() in BLANKS else label)
    return Fact(list(ticks), values, problems)
