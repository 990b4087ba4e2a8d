"""Joins tables and folder names into one set of facts for each image."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from app.datasets.classes import CLASS_TITLES, class_of
from app.datasets.importing.layout import facts_from_folders
from app.datasets.importing.sources import Contents, SourceFile
from app.datasets.importing.tables import (
    COLUMNS,
    TABLE_SUFFIXES,
    ImageIndex,
    LabelTable,
    read_table,
)
from app.datasets.splits import SPLIT_WORDS
from ml.errors import InputError

# Two rows may spell one fact differently and still agree.
_MEANING: dict[str, Callable[[str], str]] = {
    "label": class_of,
    "split": lambda word: SPLIT_WORDS.get(word.casefold(), word),
}


@dataclass
class Description:
    facts: dict[str, str] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)
    problem: str | None = None


@dataclass
class Labelling:
    images: dict[SourceFile, Description]
    absent: dict[str, str] = field(default_factory=dict)
    """Images that a table names and the source lacks, each with the reason to report."""
    notes: list[str] = field(default_factory=list)


def describe(contents: Contents, images: list[SourceFile], index: ImageIndex) -> Labelling:
    labelling = Labelling({image: Description() for image in images})
    from_folders = facts_from_folders(images)
    by_class = _are_classes({facts.get("label", "") for facts in from_folders.values()})
    tables = _read_tables(contents, index, labelling.notes, guess_label=not by_class)
    for table in tables:
        _join(table, index, labelling)

    labelled = [table.name for table in tables if table.has_labels]
    if tables and not labelled and not by_class:
        raise InputError(
            f"The table {tables[0].name} has no column of labels. Its columns are "
            f"{', '.join(tables[0].columns)}; name one of them {' or '.join(COLUMNS['label'][:4])}."
        )
    for image, description in labelling.images.items():
        if labelled:
            from_folders[image].pop("label", None)
        description.facts = from_folders[image] | description.facts
        description.problem = description.problem or _gap(description.facts, labelled)
    return labelling


def _are_classes(folders: set[str]) -> bool:
    """Folders that differ only by a number, such as part_1 and part_2, are no classes."""
    known = CLASS_TITLES.keys() & set(map(class_of, folders))
    return bool(known) or len({re.sub(r"\d+", "", name) for name in folders} - {""}) > 1


def _read_tables(
    contents: Contents, index: ImageIndex, notes: list[str], *, guess_label: bool
) -> list[LabelTable]:
    tables = []
    for file in contents.tables or contents.files:
        suffix = file.path.suffix.casefold()
        if suffix in (".xlsx", ".xls", ".ods"):
            problem = f"The workbook {file.path.name} is not read; save it as CSV."
        elif not (
            contents.tables or suffix in TABLE_SUFFIXES or file.path.name.endswith("metadata")
        ):
            continue
        elif table := read_table(file, index, guess_label=guess_label):
            tables.append(table)
            continue
        else:
            problem = f"The table {file.path.name} is not used: none of its columns names an image."
        if contents.tables:
            raise InputError(problem)
        notes.append(problem)
    return tables


def _join(table: LabelTable, index: ImageIndex, labelling: Labelling) -> None:
    for row in table.rows:
        found = index.find(row.image)
        if not found:
            labelling.absent[row.image] = f"{table.name} lists it, and there is no such image"
        for image in found:
            description = labelling.images[image]
            description.cells |= row.cells
            if len(found) > 1:
                description.problem = f"“{row.image}” in {table.name} fits several images"
            for fact, value in row.facts.items():
                earlier = description.facts.setdefault(fact, value)
                meaning = _MEANING.get(fact, str)
                if meaning(earlier) != meaning(value):
                    description.problem = f"its {fact} is given as both “{earlier}” and “{value}”"


def _gap(facts: dict[str, str], label_tables: list[str]) -> str | None:
    if "label" not in facts:
        if label_tables:
            return f"it has no label in {' or '.join(label_tables)}"
        return "it has no label: it is in no class's folder, and no table names it"
    if facts.get("split", "train").casefold() not in SPLIT_WORDS:
        return f"its split is “{facts['split']}”, which is none of train, val and test"
    return None
