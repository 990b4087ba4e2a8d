"""Joins tables and folder names into one set of facts for each image."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from app.datasets.classes import CLASS_TITLES, MAX_LABEL_LENGTH, class_of
from app.datasets.importing import columns
from app.datasets.importing.columns import Fact, Facts, Reading
from app.datasets.importing.layout import facts_from_folders
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.publishers import EXPORTED_CLASSES, IGNORED_PATHS
from app.datasets.importing.sheets import OLD_WORKBOOKS, WORKBOOKS, sheets_in
from app.datasets.importing.sources import Columns, Contents, SourceFile
from app.datasets.importing.tables import Table, column_name, table_in
from app.datasets.splits import SPLIT_WORDS
from ml.errors import InputError

_TABLES = (".csv", ".tsv", ".tab", *WORKBOOKS, *OLD_WORKBOOKS)
# Also a licence or a read-me, so nothing is said when one names no image.
_MAYBE_TABLES = (".txt", "")
# Two rows may spell one fact differently and still agree.
_MEANING: dict[str, Callable[[str], str]] = {
    "label": class_of,
    "split": lambda word: SPLIT_WORDS.get(word.casefold(), word),
}


@dataclass(slots=True)
class Description:
    facts: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    problem: str | None = None


@dataclass
class Labelling:
    images: dict[SourceFile, Description]
    absent: dict[str, str] = field(default_factory=dict)
    """Images that a table names and the source lacks, each with the reason to report."""
    classes: dict[str, str] = field(default_factory=dict)
    """For some labels, the class that the source gives them."""
    readings: list[Reading] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def describe(
    contents: Contents, images: list[SourceFile], index: ImageIndex, chosen: Columns
) -> Labelling:
    labelling = Labelling({image: Description() for image in images})
    from_folders = facts_from_folders(images)
    by_class = _are_classes({facts.get("label", "") for facts in from_folders.values()})
    tables, unreadable = _find_tables(contents, index, labelling.notes)
    _check_choice(chosen, tables)
    read = [(table, columns.facts_in(table, chosen, index)) for table in tables]
    if not any("label" in facts for _, facts in read):
        if unreadable:
            raise unreadable[0]
        if not by_class and chosen.label != "":
            _guess_labels(read)
    labelling.notes += map(str, unreadable)
    _add_splits(contents, read)
    for table, facts in read:
        _join(table, facts, index, labelling)
        labelling.readings.append(columns.reading_of(table, facts))
    labelling.classes = _exported_classes(contents)

    labelled = list(dict.fromkeys(table.name for table, facts in read if "label" in facts))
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


def _find_tables(
    contents: Contents, index: ImageIndex, notes: list[str]
) -> tuple[list[Table], list[InputError]]:
    tables, unreadable = [], []
    for file in contents.tables or contents.files:
        is_table = bool(contents.tables) or file.suffix in _TABLES
        is_special = file.path.name.endswith(("_indexes.csv", EXPORTED_CLASSES))
        if not (is_table or file.suffix in _MAYBE_TABLES) or is_special:
            continue
        if not contents.tables and IGNORED_PATHS.search(str(file.path)):
            continue
        try:
            found = [table for lines in sheets_in(file) if (table := table_in(file, lines, index))]
        except InputError as error:
            if contents.tables:
                raise
            unreadable += [error] if is_table else []
            continue
        tables += found
        if is_table and not found:
            problem = f"The table {file.path.name} is not used: none of its columns names an image."
            if contents.tables:
                raise InputError(problem)
            notes.append(problem)
    return tables, unreadable


def _check_choice(chosen: Columns, tables: list[Table]) -> None:
    known = list(dict.fromkeys(name for table in tables for name in table.columns))
    for fact, name in chosen:
        if name and column_name(name) not in known:
            raise InputError(
                f"No table has a column “{name}” to take the {fact} from. "
                f"The columns are: {', '.join(known) or 'none'}."
            )


def _guess_labels(read: list[tuple[Table, Facts]]) -> None:
    """From the widest table, and any with the same columns."""
    if read:
        widest = max((table for table, _ in read), key=lambda table: len(table.columns))
        for table, facts in read:
            if table.columns.keys() == widest.columns.keys():
                facts["label"] = columns.guessed_label(table, facts)


def _add_splits(contents: Contents, read: list[tuple[Table, Facts]]) -> None:
    """Where they are in lists of rows, or in the tables' names, as in train.csv and test.csv."""
    words = [
        {SPLIT_WORDS[w] for w in re.findall("[a-z]+", table.name.casefold()) if w in SPLIT_WORDS}
        for table, _ in read
    ]
    do_names_differ = len({frozenset(each) for each in words if len(each) == 1}) > 1
    for (table, facts), named in zip(read, words, strict=True):
        if "split" in facts:
            continue
        values = [str(*named) if do_names_differ and len(named) == 1 else ""]
        values *= len(facts["image"].values)
        for file in contents.files if table.publisher.split_lists else ():
            if split := table.publisher.split_lists.get(file.path.name.casefold()):
                for row in (line[-1] for line in sheets_in(file)[0] if line[-1].isdecimal()):
                    if int(row) >= len(values):
                        raise InputError(
                            f"{file.path.name} lists row {row}; {table.name} lacks it."
                        )
                    values[int(row)] = split
        if any(values):
            facts["split"] = Fact([], values)


def _exported_classes(contents: Contents) -> dict[str, str]:
    files = (file for file in contents.files if file.path.name == EXPORTED_CLASSES)
    lines = (line for file in files for line in sheets_in(file)[0][1:])
    return {line[0]: class_of(line[1]) for line in lines if all(line[:2]) and len(line) > 1}


def _join(table: Table, facts: Facts, index: ImageIndex, labelling: Labelling) -> None:
    used = {name for fact in facts.values() for name in fact.columns}
    details = {name: values for name, values in table.columns.items() if name not in used}
    said = {name: fact for name, fact in facts.items() if name != "image"}
    listed = set()
    for row, name in enumerate(facts["image"].values):
        found = index.find(name) if name else []
        if name and not found:
            labelling.absent[name] = f"{table.name} lists it, and there is no such image"
        listed.update(found)
        for description in filter(None, map(labelling.images.get, found)):
            description.details |= {key: cells[row] for key, cells in details.items() if cells[row]}
            if len(found) > 1:
                description.problem = f"“{name}” in {table.name} fits several images"
            if row in table.overlong:
                description.problem = f"its row in {table.name} has more cells than the header"
            for key, fact in said.items():
                if value := fact.values[row]:
                    earlier, meaning = description.facts.setdefault(key, value), _MEANING.get(key)
                    if row in fact.contradicted:
                        description.problem = f"{table.name} ticks several classes: {value}"
                    elif earlier != value and (not meaning or meaning(earlier) != meaning(value)):
                        description.problem = (
                            f"its {key} is given as both “{earlier}” and “{value}”"
                        )
    for name in table.columns.get(table.publisher.other_pictures, ()):
        for image in set(index.find(name)) - listed:
            labelling.images.pop(image, None)


def _gap(facts: dict[str, str], label_tables: list[str]) -> str | None:
    if "label" not in facts:
        if label_tables:
            return f"it has no label in {' or '.join(label_tables)}"
        return "it has no label: it is in no class's folder, and no table names it"
    if len(facts["label"]) > MAX_LABEL_LENGTH:
        return f"its label has over {MAX_LABEL_LENGTH} characters; is a quotation mark left open?"
    if facts.get("split", "train").casefold() not in SPLIT_WORDS:
        return f"its split is “{facts['split']}”, which is none of train, val and test"
    return None
