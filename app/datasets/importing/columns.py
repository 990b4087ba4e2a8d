"""Which column of a table says what. Where that is open, a person is asked."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from app.datasets.classes import CLASS_TITLES, class_of
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.sources import Columns
from app.datasets.importing.tables import COARSE_LABELS, USUAL_NAMES, Table, column_name
from ml.errors import InputError

BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unk", "-", "?"})
_TICKED, _UNTICKED = {"1", "x", "true", "yes", "y"}, {"0", "false", "no", "n", *BLANKS}
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_EXAMPLES = 3


class Reading(BaseModel):
    """How a table was read, for a person to check."""

    table: str
    publisher: str
    examples: dict[str, list[str]]
    used: dict[str, list[str]]
    """For each fact, its columns."""


class Question(BaseModel):
    fact: str
    text: str
    examples: dict[str, list[str]]
    """Of each column that it may be."""


class AmbiguousTableError(InputError):
    def __init__(self, table: Table, fact: str, text: str, options: Iterable[str]) -> None:
        self.question = Question(fact=fact, text=text, examples=_examples(table, options))
        super().__init__(text)


@dataclass(frozen=True)
class Fact:
    columns: list[str]
    values: list[str]
    """For each row. Empty where it says nothing."""
    contradicted: frozenset[int] = frozenset()


type Facts = dict[str, Fact]


def facts_in(table: Table, chosen: Columns, images: ImageIndex) -> Facts:
    facts: Facts = {}
    given = {fact: column_name(name) for fact, name in chosen if name is not None}
    for fact, name in (dict(table.publisher.columns) | given).items():
        if name in table.columns:
            facts[fact] = _plain(table, name, fact)
    for fact in USUAL_NAMES.keys() - {"image", "label", *given, *table.publisher.columns}:
        if names := _filled_in(table, USUAL_NAMES[fact]) or _present(table, USUAL_NAMES[fact]):
            facts[fact] = _plain(table, names[0], fact)
    if "label" not in {*given, *facts} and (label := _label(table)):
        facts["label"] = label
    if "image" not in facts:
        facts["image"] = _plain(table, _image_column(table, facts, images), "image")
    return facts


def guessed_label(table: Table, facts: Facts) -> Fact:
    """For when nothing else gives labels."""
    others = [name for name in table.columns if not any(name in f.columns for f in facts.values())]
    diagnoses = [name for name in others if _names_classes(table.columns[name])]
    is_bare = len(others) == 1 and len(table.columns) == 2
    if is_bare or len(diagnoses) == 1:
        return _plain(table, (diagnoses or others)[0], "label")
    if others and (ticked := _ticked(table, others)).keys() == set(others):
        label = _from_ticks(table, ticked, "")
        if all(label.values) and not label.contradicted:
            return label
    if not others:
        raise InputError(f"The table {table.name} has no column of labels.")
    text = f"It is not clear which column of {table.name} holds the labels."
    raise AmbiguousTableError(table, "label", text, others)


def reading_of(table: Table, facts: Facts) -> Reading:
    return Reading(
        table=table.name,
        publisher=table.publisher.name,
        examples=_examples(table, table.columns),
        used={name: facts[name].columns for name in Columns.model_fields if name in facts},
    )


def _examples(table: Table, names: Iterable[str]) -> dict[str, list[str]]:
    def few(values: list[str]) -> list[str]:
        return [v[:40] for v in itertools.islice(dict.fromkeys(filter(None, values)), _EXAMPLES)]

    return {name: few(table.columns[name]) for name in names}


def _cleaned(cell: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(cell)
    return number[1] if number else "" if cell.casefold() in BLANKS else cell


def _plain(table: Table, name: str, fact: str) -> Fact:
    is_literal = table.publisher.is_literal or fact == "image"
    values = table.columns[name]
    return Fact([name], values if is_literal else list(map(_cleaned, values)))


def _present(table: Table, names: Iterable[str]) -> list[str]:
    return [each for name in names for each in table.columns if each.partition("_(")[0] == name]


def _filled_in(table: Table, names: Iterable[str]) -> list[str]:
    def is_mostly_given(values: list[str]) -> bool:
        return 2 * sum(value.casefold() not in BLANKS for value in values) > len(values)

    return [name for name in _present(table, names) if is_mostly_given(table.columns[name])]


def _names_classes(values: list[str]) -> bool:
    known = {value for value in set(values) if class_of(value) in CLASS_TITLES}
    return 2 * sum(value in known for value in values) > len(values)


def _image_column(table: Table, facts: Facts, images: ImageIndex) -> str:
    most = max(table.images_named.values())
    rivals = [name for name, count in table.images_named.items() if 2 * count >= most]
    if usual := [name for name in USUAL_NAMES["image"] if name in rivals]:
        return usual[0]
    taken = {name for fact in facts.values() for name in fact.columns}
    rivals = [name for name in rivals if name not in taken] or rivals
    best = max(rivals, key=table.images_named.__getitem__)
    for name in rivals if "label" in facts else ():
        pairs = zip(*(map(images.find, table.columns[each]) for each in (best, name)), strict=True)
        if any(one and other and one != other for one, other in pairs):
            text = f"Several columns of {table.name} name images."
            raise AmbiguousTableError(table, "image", text, rivals)
    return best


def _label(table: Table) -> Fact | None:
    publisher = table.publisher
    if names := _present(table, publisher.label):
        rows = zip(*(map(_cleaned, table.columns[name]) for name in names), strict=True)
        firsts = (next(filter(None, row), "") for row in rows)
        return Fact(names, [publisher.codes.get(value, value) for value in firsts])
    if names := _filled_in(table, USUAL_NAMES["label"]):
        return _one_of(table, names)
    if label := _one_column_a_class(table):
        return label
    names = _filled_in(table, COARSE_LABELS) or _present(table, USUAL_NAMES["label"])
    label = _plain(table, names[0], "label") if names else None
    return label if label and any(label.values) else None


def _one_of(table: Table, names: list[str]) -> Fact:
    """Columns that group the rows alike say the same, as a code and its word do."""
    labels = [_plain(table, name, "label") for name in names]
    rows = set(zip(*(label.values for label in labels), strict=True))
    groupings = {tuple(map(class_of, row)) for row in rows if all(row)}
    worded = [label for label in labels if _names_classes(label.values)]
    is_one_to_one = all(
        len(set(column)) == len(groupings) for column in zip(*groupings, strict=True)
    )
    do_words_agree = all(len(set(row) & CLASS_TITLES.keys()) < 2 for row in groupings)
    if not (is_one_to_one and do_words_agree):
        text = f"Several columns of {table.name} may hold the labels, and they differ."
        raise AmbiguousTableError(table, "label", text, names)
    in_words = (label for label in labels if not "".join(label.values).isdecimal())
    return next(itertools.chain(worded, in_words, labels))


def _ticked(table: Table, names: Iterable[str]) -> dict[str, set[int]]:
    """For each of these columns that holds only ticks, the rows that have one."""
    found = {}
    for name in names:
        words = {value: _cleaned(value).casefold() for value in set(table.columns[name])}
        if set(words.values()) <= _TICKED | _UNTICKED:
            found[name] = {n for n, v in enumerate(table.columns[name]) if words[v] in _TICKED}
    return found


def _one_column_a_class(table: Table) -> Fact | None:
    ticked = _ticked(table, table.columns)
    known = {name: rows for name, rows in ticked.items() if class_of(name) in CLASS_TITLES}
    if not known:
        return None
    # A column such as SCC is one more class if it is ticked only where no other is.
    covered, more = set[int]().union(*known.values()), {}
    for name, rows in ticked.items():
        if rows and covered.isdisjoint(rows):
            more[name] = rows
            covered |= rows
    first = next(iter(known))
    if len(known) > 2 or len(covered) == len(table.columns[first]):
        return _from_ticks(table, known | more, "")
    alone = f"not {table.titles[first]}" if len(known) == 1 else ""
    return _from_ticks(table, known, table.publisher.unflagged or alone)


def _from_ticks(table: Table, ticked: dict[str, set[int]], unflagged: str) -> Fact:
    count = len(table.columns[next(iter(ticked))])
    rows = [[table.titles[name] for name in ticked if row in ticked[name]] for row in range(count)]
    return Fact(
        list(ticked),
        [_cleaned(" and ".join(titles)) if titles else unflagged for titles in rows],
        frozenset(row for row, titles in enumerate(rows) if len(titles) > 1),
    )
