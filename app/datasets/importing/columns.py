"""Which column of a table says what. Where that is open, a person is asked."""

import itertools
import re
from collections.abc import Iterable

from pydantic import BaseModel

from app.datasets.classes import CLASS_TITLES, DIAGNOSES, class_of
from app.datasets.importing import ticks
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.sources import Columns
from app.datasets.importing.tables import (
    BLANKS,
    COARSE_LABELS,
    USUAL_NAMES,
    Fact,
    Table,
    column_name,
)
from app.datasets.splits import SPLIT_WORDS
from ml.errors import InputError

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


type Facts = dict[str, Fact]


def facts_in(table: Table, chosen: Columns, images: ImageIndex) -> Facts:
    facts: Facts = {}
    given = {fact: column_name(name) for fact, name in chosen if name is not None}
    for fact, name in (dict(table.publisher.columns) | given).items():
        if name in table.columns:
            facts[fact] = _plain(table, name, fact)
    for fact in USUAL_NAMES.keys() - {"image", "label", *given, *table.publisher.columns}:
        names = _filled_in(table, USUAL_NAMES[fact]) or _present(table, USUAL_NAMES[fact])
        if fact == "split":
            names = _split_columns(table, names)
        if names and not (fact == "lesion" and _names_classes(table.columns[names[0]])):
            facts[fact] = _plain(table, names[0], fact)
    if "label" not in {*given, *facts} and (label := _label(table)):
        facts["label"] = label
    if "image" not in facts:
        facts["image"] = _plain(table, _image_column(table, facts, images), "image")
    return facts


def guessed_label(table: Table, facts: Facts, *, folders_may_be_classes: bool) -> Fact | None:
    """For when no column has a usual name, and the folders are not diagnoses."""
    others = [name for name in table.columns if not any(name in f.columns for f in facts.values())]
    diagnoses = [name for name in others if _names_classes(table.columns[name])]
    if len(diagnoses) == 1:
        return _plain(table, diagnoses[0], "label")
    if label := ticks.of_all(table, others):
        return label
    if not others:
        return None
    if len(table.columns) == 2 and not folders_may_be_classes:
        return _plain(table, others[0], "label")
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
    known = {value for value in set(values) if class_of(value) in DIAGNOSES}
    return 2 * sum(value in known for value in values) > len(values)


def _split_columns(table: Table, usual: list[str]) -> list[str]:
    """A column of nothing but train and test is the split, and a “set” of A and B is not."""
    words = {
        name: {v.casefold() for v in set(cells)} - BLANKS for name, cells in table.columns.items()
    }
    named = [name for name in usual if name == "split" or words[name] & SPLIT_WORDS.keys()]
    return named or [name for name, said in words.items() if said and said <= SPLIT_WORDS.keys()]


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
    if label := ticks.of_known_classes(table):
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
