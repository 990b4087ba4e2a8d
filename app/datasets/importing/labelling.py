"""Joins tables and folder names into one set of facts for each image."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.datasets.classes import MAX_LABEL_LENGTH, class_of
from app.datasets.importing import columns, reading
from app.datasets.importing.columns import Facts, Reading
from app.datasets.importing.layout import facts_from_folders
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.sources import Contents, Source, SourceFile
from app.datasets.importing.tables import Table
from app.datasets.splits import SPLIT_WORDS, are_in_other_splits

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
    contents: Contents, images: list[SourceFile], source: Source, *, is_added: bool
) -> Labelling:
    index, from_folders = (
        ImageIndex(images),
        facts_from_folders(images, source.path.stem, is_added=is_added),
    )
    labels = {image: facts["label"] for image, facts in from_folders.items() if "label" in facts}
    read, notes = reading.read_tables(contents, index, source.columns, labels, is_added=is_added)
    labelling = Labelling({image: Description() for image in images}, notes=notes)
    labelling.classes = reading.exported_classes(contents)
    for table, facts in read:
        _join(table, facts, index, labelling)
        labelling.readings.append(columns.reading_of(table, facts))

    labelled = list(dict.fromkeys(table.name for table, facts in read if "label" in facts))
    for image, description in labelling.images.items():
        for fact, value in from_folders[image].items():
            if not (fact == "label" and labelled):
                description.facts.setdefault(fact, value)
        description.problem = description.problem or _gap(description.facts, labelled)
    return labelling


def _nearest(table: Table, found: list[SourceFile]) -> list[SourceFile]:
    """Of images with one name, those in the table's own folder, or else of its split."""
    home, place = table.file.path.parent, [*table.file.path.parts, table.sheet]
    inside = [image for image in found if image.path.is_relative_to(home)] or found
    return [e for e in inside if not are_in_other_splits(place, e.path.parts[:-1])] or inside


def _join(table: Table, facts: Facts, index: ImageIndex, labelling: Labelling) -> None:
    used = {name for fact in facts.values() for name in fact.columns}
    details = {name: values for name, values in table.columns.items() if name not in used}
    said = {name: fact for name, fact in facts.items() if name != "image"}
    listed = set()
    for row, name in enumerate(facts["image"].values):
        found = index.find(name) if name else []
        if len(found) > 1:
            found = _nearest(table, found)
        elif name and not found:
            labelling.absent[name] = f"{table.name} lists it, and there is no such image"
        listed.update(found)
        for description in filter(None, map(labelling.images.get, found)):
            description.details |= {key: cells[row] for key, cells in details.items() if cells[row]}
            if len(found) > 1:
                description.problem = f"“{name}” in {table.name} fits several images"
            if row in table.overlong:
                description.problem = f"its row in {table.name} has more cells than the header"
            for key, fact in said.items():
                if row in fact.problems:
                    description.problem = f"{table.name} {fact.problems[row]}"
                elif value := fact.values[row]:
                    earlier, meaning = description.facts.setdefault(key, value), _MEANING.get(key)
                    if earlier != value and (not meaning or meaning(earlier) != meaning(value)):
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
        return "it has no label: it is in no class's folder, and no table gives one"
    if len(facts["label"]) > MAX_LABEL_LENGTH:
        return f"its label has over {MAX_LABEL_LENGTH} characters; is a quotation mark left open?"
    if facts.get("split", "train").casefold() not in SPLIT_WORDS:
        return f"its split is “{facts['split']}”, which is none of train, val and test"
    return None
