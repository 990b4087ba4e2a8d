"""One group's clusters at one k, with what has been said about them."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import NotFoundError
from app.home import Home
from app.patterns import discoveries
from app.patterns.models import Annotation, Discovery
from ml.grid import Box
from ml.patterns.clustering import LEAST_INFORMATIVE, MOST_CLUSTERS, Choice
from ml.patterns.results import SKIN, TOGETHER, Group

load_group = functools.lru_cache(maxsize=32)(Group.load)


class View(BaseModel, validate_by_name=True):
    """Which clustering."""

    class_name: str = Field("", alias="class", description="Empty is all classes together.")
    by: Choice = "compactness"
    k: int | None = Field(None, ge=1, le=MOST_CLUSTERS, description="In place of `by`.")
    skin: bool = Field(False, description="The tiles outside the lesions.")


class Tile(BaseModel):
    image_id: int
    box: Box


class Note(BaseModel):
    id: int
    patterns: list[str]
    inconclusive: bool
    redundant_to: int | None
    term: str
    reference: str
    name: str


class Cluster(BaseModel):
    cluster: int
    """From 1, by size."""
    size: int
    informative: bool
    tiles: list[Tile]
    """The most central, from different lesions."""
    annotations: list[Note]
    """Those whose tiles mostly lie here. The first fits it best, and is the one that counts."""


class Atlas:
    def __init__(self, home: Home, session: Session, discovery: Discovery, view: View) -> None:
        self.discovery, self.view, self._session = discovery, view, session
        self.group = load_group(_folder(home, discovery, view))
        most = self.group.most_clusters
        self.k = most if view.skin else min(view.k or self.group.clusterings.k(view.by), most)
        self.members = self.group.clusterings.members[self.k - 1]

    def tile(self, row: int) -> Tile:
        return Tile(image_id=int(self.group.table.images[row]), box=self.group.table.box(row))

    def rows(self, cluster: int) -> np.ndarray:
        rows = self.group.rows(self.k, cluster - 1) if 0 < cluster <= self.k else np.zeros(0)
        if not len(rows):
            raise NotFoundError(f"There is no cluster {cluster} among these {self.k}.")
        return rows

    def anchors(self, cluster: int) -> list[list[float]]:
        """Its central tiles, as an annotation holds them."""
        tiles = map(self.tile, self.group.central(self.rows(cluster)))
        return [[each.image_id, *each.box] for each in tiles]

    def cluster(self, number: int) -> Cluster:
        rows = self.rows(number)
        tiles = list(map(self.tile, self.group.central(rows)))
        central = {(each.image_id, *each.box) for each in tiles}
        best_first = sorted(
            self._annotations[number],
            key=lambda each: (len(central & set(map(tuple, each.tiles))), each.id),
            reverse=True,
        )
        return Cluster(
            cluster=number,
            size=len(rows),
            informative=len(rows) >= LEAST_INFORMATIVE,
            tiles=tiles,
            annotations=[self._note(each, number) for each in best_first],
        )

    def clusters(self) -> list[Cluster]:
        return [self.cluster(int(at) + 1) for at in np.flatnonzero(self.group.sizes(self.k))]

    def _note(self, annotation: Annotation, number: int) -> Note:
        other = self.home_of(annotation.redundant_to)
        said = {name: getattr(annotation, name) for name in Note.model_fields}
        return Note(**said | {"redundant_to": None if other == number else other})

    @functools.cached_property
    def _annotations(self) -> defaultdict[int | None, list[Annotation]]:
        found = defaultdict(list)
        for annotation in annotations_of(self._session, self.discovery.dataset_id):
            found[self.home_of(annotation.tiles)].append(annotation)
        return found

    def home_of(self, tiles: list[list[float]]) -> int | None:
        """The cluster with most of these tiles, if most of them are in this group."""
        rows = rows_of(self.group, tiles)
        if 2 * len(rows) <= len(tiles):
            return None
        return int(Counter(self.members[rows].tolist()).most_common(1)[0][0]) + 1


def annotations_of(session: Session, dataset_id: int) -> Sequence[Annotation]:
    return session.scalars(select(Annotation).filter_by(dataset_id=dataset_id)).all()


def rows_of(group: Group, tiles: list[list[float]]) -> list[int]:
    table, wanted = group.table, set(map(tuple, tiles))
    near = np.flatnonzero(np.isin(table.images, [int(each[0]) for each in tiles])).tolist()
    keys = np.column_stack([table.images[near], table.boxes[near]]).tolist()
    return [row for row, key in zip(near, keys, strict=True) if tuple(key) in wanted]


def _folder(home: Home, discovery: Discovery, view: View) -> Path:
    name = SKIN if view.skin else TOGETHER
    if view.class_name and not view.skin:
        classes = discoveries.figures_of(discovery).classes
        name = str(classes.index(view.class_name)) if view.class_name in classes else "none"
    if not (folder := home.folder / discovery.folder / name).exists():
        what = "outside the lesions" if view.skin else f"of “{view.class_name}”"
        raise NotFoundError(f"Discovery {discovery.id} has no tiles {what}.")
    return folder
