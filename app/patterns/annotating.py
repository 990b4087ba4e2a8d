"""Describing clusters as the paper's Table S3 does, and deciding on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, StringConstraints, field_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.database import visible
from app.datasets.models import Image, Split
from app.feedback import decisions
from app.feedback.decisions import Action, Author, NewDecision
from app.feedback.models import Reason, Verdict
from app.feedback.patches import LARGEST_SIDE
from app.home import Home
from app.patterns import discoveries
from app.patterns.atlas import Atlas, Cluster, Note, View, annotations_of
from app.patterns.models import Annotation, Discovery
from app.spreadsheets import as_csv
from ml.errors import InputError
from ml.grid import centre
from ml.patterns.clustering import Choice

STANDARD_TERMS = (
    *("angulated lines", "arborizing vessels", "atypical pigment network", "blue-gray ovoid nests"),
    *("blue-white veil", "central white patch", "comedo-like openings", "dotted vessels"),
    *("glomerular vessels", "hairpin vessels", "lacunae", "leaf-like areas", "milia-like cysts"),
    *("negative network", "pseudopods", "regression", "rosettes", "shiny white structures"),
    *("spoke-wheel areas", "streaks", "typical pigment network", "ulceration"),
)

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]


class Description(BaseModel, extra="forbid"):
    patterns: list[Words] = Field([], max_length=3)
    inconclusive: bool = False
    redundant_to: int | None = Field(None, description="Another cluster at this k.")
    term: Words = ""
    reference: Words = ""

    @field_validator("patterns")
    @classmethod
    def _filled(cls, patterns: list[str]) -> list[str]:
        return list(filter(None, patterns))


class Totals(BaseModel):
    clusters: int
    annotated: int
    not_counted: int
    """Annotations that share a cluster with a better one, or lie in none of these."""
    recognised: int
    """Not inconclusive, and with a description or a term."""
    by_patterns: dict[int, int]
    terms: int
    references: int
    redundant: dict[str, float]
    """For each class, the share of its clusters."""


def describe(session: Session, user: User, atlas: Atlas, cluster: int, said: Description) -> None:
    """It replaces what was said of these very tiles. Saying nothing removes that."""
    tiles, dataset_id = atlas.anchors(cluster), atlas.discovery.dataset_id
    if said.redundant_to == cluster:
        raise InputError("A cluster cannot be redundant to itself.")
    other = atlas.anchors(said.redundant_to) if said.redundant_to is not None else []
    for earlier in annotations_of(session, dataset_id):
        if sorted(earlier.tiles) == sorted(tiles):
            # One that this k cannot show was not on the form either, and stays.
            if not other and atlas.home_of(earlier.redundant_to) in (None, cluster):
                other = earlier.redundant_to
            remove(session, user, earlier)
    if said != Description() or other:
        where = {"dataset_id": dataset_id, "tiles": tiles, "cluster_size": len(atlas.rows(cluster))}
        session.add(Annotation(user_id=user.id, **where, **vars(said) | {"redundant_to": other}))
    session.flush()


def remove(session: Session, user: User, annotation: Annotation) -> None:
    if annotation.user_id != user.id and not user.is_researcher:
        raise InputError(
            "Someone else wrote this annotation. Only they or a researcher may change it."
        )
    log.record(session, f"removed the annotation “{annotation.name}”", annotation.dataset_id)
    session.delete(annotation)


def completions(session: Session) -> dict[str, list[str]]:
    said = visible(session, session.scalars(select(Annotation)))
    words = {
        "patterns": {pattern for each in said for pattern in each.patterns},
        "terms": {each.term for each in said} | set(STANDARD_TERMS),
        "references": {each.reference for each in said},
    }
    return {kind: sorted(filter(None, each), key=str.casefold) for kind, each in words.items()}


def by_class(
    home: Home, session: Session, discovery: Discovery, by: Choice
) -> dict[str, list[Cluster]]:
    return {
        name: Atlas(home, session, discovery, View(class_name=name, by=by)).clusters()
        for name in discoveries.figures_of(discovery).clusters
    }


def totals(session: Session, discovery: Discovery, atlases: dict[str, list[Cluster]]) -> Totals:
    notes = {
        name: [each.annotations[0] for each in clusters if each.annotations]
        for name, clusters in atlases.items()
    }
    named = [note for each in notes.values() for note in each if note.name]
    counts = Counter(len(note.patterns) for note in named)
    return Totals(
        clusters=sum(map(len, atlases.values())),
        annotated=sum(map(len, notes.values())),
        not_counted=len(annotations_of(session, discovery.dataset_id))
        - sum(map(len, notes.values())),
        recognised=len(named),
        by_patterns={number: counts[number] for number in (1, 2, 3)},
        terms=len({note.term.casefold() for note in named if note.term}),
        references=len({note.reference.casefold() for note in named if note.reference}),
        redundant={
            name: sum(bool(note.redundant_to) for note in each) / len(atlases[name])
            for name, each in notes.items()
        },
    )


def table_csv(session: Session, discovery: Discovery, atlases: dict[str, list[Cluster]]) -> bytes:
    """Every annotation of the data set has a line, with or without a cluster."""

    def said(note: Note | Annotation, redundant_to: int | None) -> list[object]:
        patterns = [*note.patterns, "", "", ""][:3]
        return [int(note.inconclusive), *patterns, redundant_to, note.term, note.reference]

    def lines() -> Iterator[Sequence[object]]:
        yield [
            *("diagnosis", "cluster", "tiles", "counted", "inconclusive", "pattern_1"),
            *("pattern_2", "pattern_3", "redundant_to", "term", "reference"),
        ]
        unplaced = {each.id: each for each in annotations_of(session, discovery.dataset_id)}
        for name, clusters in atlases.items():
            for each in clusters:
                if not each.annotations:
                    yield [name, each.cluster, each.size, *[None] * 8]
                for rank, note in enumerate(each.annotations):
                    unplaced.pop(note.id, None)
                    yield [
                        name,
                        each.cluster,
                        each.size,
                        int(not rank),
                        *said(note, note.redundant_to),
                    ]
        for annotation in unplaced.values():
            yield [None, None, None, 0, *said(annotation, None)]

    return as_csv(lines())


def decide(
    session: Session,
    user: User,
    atlas: Atlas,
    cluster: int,
    verdict: Verdict,
    reason: Reason | None,
) -> Action:
    """On the cluster's most central tiles among the training images."""
    dataset_id, rows = atlas.discovery.dataset_id, atlas.rows(cluster)
    training = session.scalars(select(Image.id).filter_by(dataset_id=dataset_id, split=Split.TRAIN))
    central = atlas.group.central(rows[np.isin(atlas.group.table.images[rows], training.all())])
    if not central:
        raise InputError("This cluster has no tile from a training image.")
    wanted = []
    for tile in map(atlas.tile, central):
        (left, top, right, bottom), (x, y), half = tile.box, centre(tile.box), 0.499 * LARGEST_SIDE
        box = max(left, x - half), max(top, y - half), min(right, x + half), min(bottom, y + half)
        wanted.append(NewDecision(image_id=tile.image_id, box=box, verdict=verdict, reason=reason))
    return decisions.decide(session, Author(user.id), dataset_id, wanted)
