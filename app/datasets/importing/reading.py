"""Finds a source's tables, and settles what each of them says."""

from app.datasets.classes import CLASS_TITLES, DIAGNOSES, class_of
from app.datasets.importing import columns
from app.datasets.importing.columns import AmbiguousTableError, Facts
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.publishers import EXPORTED_CLASSES, IGNORED_PATHS
from app.datasets.importing.sheets import OLD_WORKBOOKS, WORKBOOKS, sheets_in
from app.datasets.importing.sources import Columns, Contents, SourceFile
from app.datasets.importing.tables import Fact, Table, column_name, table_in
from app.datasets.models import Split
from app.datasets.splits import split_named
from ml.errors import InputError

_TABLES = (".csv", ".tsv", ".tab", *WORKBOOKS, *OLD_WORKBOOKS)
# Also a licence or a read-me, so nothing is said when one names no image.
_MAYBE_TABLES = (".txt", "")

type Read = list[tuple[Table, Facts]]


def read_tables(
    contents: Contents,
    index: ImageIndex,
    chosen: Columns,
    folder_labels: dict[SourceFile, str],
    *,
    is_added: bool,
) -> tuple[Read, list[str]]:
    """With notes on the tables that are not used."""
    notes: list[str] = []
    tables, unreadable = _find_tables(contents, index, notes)
    _check_choice(chosen, tables)
    read = [(table, columns.facts_in(table, chosen, index)) for table in tables]
    folders = set(map(class_of, folder_labels.values()))
    if any("label" in facts for _, facts in read):
        if chosen.label is None:
            _check_against_folders(read, index, folder_labels)
    elif unreadable:
        raise unreadable[0]
    elif read and chosen.label != "" and not (len(folders) > 1 and folders & DIAGNOSES):
        _guess_labels(read, folders_may_be_classes=bool(folders))
    if chosen.split != "":
        _add_named_splits(read, is_added=is_added)
        _add_listed_splits(read, contents)
    return read, notes + list(map(str, unreadable))


def exported_classes(contents: Contents) -> dict[str, str]:
    files = (file for file in contents.files if file.path.name == EXPORTED_CLASSES)
    lines = (line for file in files for line in sheets_in(file)[""][1:])
    return {line[0]: class_of(line[1]) for line in lines if all(line[:2]) and len(line) > 1}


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
            found = [t for each in sheets_in(file).items() if (t := table_in(file, *each, index))]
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


def _check_against_folders(read: Read, index: ImageIndex, folders: dict[SourceFile, str]) -> None:
    known = {
        image: name for image, label in folders.items() if (name := class_of(label)) in CLASS_TITLES
    }
    for table, facts in read:
        if "label" in facts and len(set(known.values())) > 1:
            rows = zip(facts["image"].values, facts["label"].values, strict=True)
            agree = [
                known[image] == class_of(label)
                for name, label in rows
                for image in index.find(name)
                if label and image in known
            ]
            if 2 * sum(agree) < len(agree):
                text = f"The labels in {table.name} differ from the names of the class folders."
                raise AmbiguousTableError(table, "label", text, facts["label"].columns)


def _guess_labels(read: Read, *, folders_may_be_classes: bool) -> None:
    """From the widest table, and any with the same columns."""
    widest = max((table for table, _ in read), key=lambda table: len(table.columns))
    for table, facts in read:
        if table.columns.keys() == widest.columns.keys():
            label = columns.guessed_label(
                table, facts, folders_may_be_classes=folders_may_be_classes
            )
            facts |= {"label": label} if label else {}


def _add_named_splits(read: Read, *, is_added: bool) -> None:
    """As in train.csv and test.csv. A test set that comes alone is a data set like any other."""
    named = [split_named(table.sheet) or split_named(table.name) for table, _ in read]
    if (is_added or len(set(named)) > 1) and set(named) - {None, Split.TRAIN}:
        for (_, facts), split in zip(read, named, strict=True):
            if split:
                facts.setdefault("split", Fact([], [split] * len(facts["image"].values)))


def _add_listed_splits(read: Read, contents: Contents) -> None:
    for table, facts in read:
        values = [""] * len(facts["image"].values)
        for file in contents.files if table.publisher.split_lists else ():
            if split := table.publisher.split_lists.get(file.path.name.casefold()):
                for row in (line[-1] for line in sheets_in(file)[""] if line[-1].isdecimal()):
                    if int(row) >= len(values):
                        raise InputError(
                            f"{file.path.name} lists row {row}; {table.name} lacks it."
                        )
                    values[int(row)] = split
        if any(values):
            facts.setdefault("split", Fact([], values))
