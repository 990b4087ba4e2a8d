"""What in a data set could mislead a model or flatter its figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.datasets.classes import class_title
from app.datasets.models import Dataset, Image, Label, Split
from app.datasets.service import describe
from app.datasets.splits import lesion_groups, split_groups
from app.memo import remembered
from app.wording import count
from ml.prototypes.presets import QUICK

Kind = Literal[
    "leak", "conflict", "duplicate", "near-duplicate", "tiny-class", "no-mask", "odd-mask"
]


class Row(NamedTuple):
    id: int
    name: str
    digest: str
    look: str
    class_name: str
    split: str
    lesion: str | None
    patient: str | None


class Member(BaseModel):
    id: int
    name: str
    class_name: str = Field(serialization_alias="class")
    split: str


class Finding(BaseModel):
    kind: Kind
    text: str
    count: int
    groups: list[list[Member]] = []
    """The images concerned, where they belong together."""


def check(session: Session, dataset: Dataset) -> list[Finding]:
    its = Image.dataset_id == dataset.id, ~Image.excluded
    findings = list(_of_rows(session, dataset))
    is_odd = (Image.mask_doubt >= 1) & Image.mask_verdict.is_(None)
    odd = session.scalars(select(func.count()).where(*its, is_odd)).one()
    (counts,) = describe(session, [dataset])
    if missing := counts.images - counts.masks:
        text = f"No mask: {count(missing, 'image')}. Training makes those that were never there."
        findings.append(Finding(kind="no-mask", text=text, count=missing))
    if odd:
        text = f"Odd masks: {odd:,} unchecked, and empty, ragged, uncertain or the whole image."
        findings.append(Finding(kind="odd-mask", text=text, count=odd))
    return findings


@remembered(4, lambda _session, dataset: dataset.version)
def _of_rows(session: Session, dataset: Dataset) -> list[Finding]:
    its = Image.dataset_id == dataset.id, ~Image.excluded
    columns = Image.id, Image.name, Image.digest, Image.look, Label.class_name, Image.split
    query = select(*columns, Image.lesion, Image.patient).join(Image.label).where(*its)
    return among([Row(*row) for row in session.execute(query.order_by(Image.id))])


def among(rows: Sequence[Row]) -> list[Finding]:
    lesions = lesion_groups(rows)
    leaks = _mixed(rows, split_groups(rows), lambda row: row.split)
    left_out = sum(row.split == Split.TRAIN for group in leaks for row in group)
    conflicts = _mixed(rows, lesions, lambda row: row.class_name)
    copies = _mixed(rows, [row.digest for row in rows], id)
    near = _mixed(rows, [row.look for row in rows], lambda row: row.digest)
    grouped: dict[Kind, tuple[list[list[Row]], str]] = {
        "leak": (
            leaks,
            f"In two splits: {count(len(leaks), 'patient or lesion', 'patients or lesions')}. "
            f"Runs leave out {count(left_out, 'training image')} for this, and validation and "
            "test stay whole.",
        ),
        "conflict": (
            conflicts,
            f"Conflicting labels: {count(len(conflicts), 'lesion')} in several classes.",
        ),
        "duplicate": (copies, f"Duplicates: {count(len(copies), 'file')} there more than once."),
        "near-duplicate": (
            near,
            f"Near-duplicates: {count(len(near), 'group')} of images that look the same. "
            "Each counts as one lesion.",
        ),
    }
    findings = [
        Finding(
            kind=kind,
            text=text,
            count=len(groups),
            groups=[[Member(**row._asdict()) for row in group] for group in groups],
        )
        for kind, (groups, text) in grouped.items()
        if groups
    ]
    return findings + _tiny_classes(rows, lesions)


def _mixed(
    rows: Sequence[Row], keys: Iterable[Hashable], trait: Callable[[Row], Hashable]
) -> list[list[Row]]:
    """The groups of rows with one key that differ in a trait."""
    groups = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        groups[key].append(row)
    return [group for group in groups.values() if len(group) > 1 and len({*map(trait, group)}) > 1]


def _tiny_classes(rows: Sequence[Row], lesions: list[int]) -> list[Finding]:
    distinct = {(r.class_name, r.split, lesion) for r, lesion in zip(rows, lesions, strict=True)}
    counts = Counter((name, split) for name, split, _ in distinct)
    needed = QUICK.head.prototypes_per_class
    tiny = [
        class_title(name)
        for name in sorted({row.class_name for row in rows})
        if counts[name, Split.TRAIN] < needed or not counts[name, Split.VAL]
    ]
    text = (
        f"Tiny classes: {', '.join(tiny)}. A class needs {needed} training lesions, and some for "
        "validation. Merge them, add images, or leave them out of training."
    )
    return [Finding(kind="tiny-class", text=text, count=len(tiny))] if tiny else []
