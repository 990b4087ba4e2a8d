import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import NotFoundError
from app.datasets.models import Image
from app.datasets.pictures import Picture
from app.feedback import names
from app.feedback.patches import patch_at
from app.home import Home
from app.runs import service
from app.runs.models import PrototypePatch, Run
from ml.grid import Box
from ml.prototypes.card import MAPS_FILE, ModelCard, Prototype


class PatchInfo(BaseModel):
    patch: int
    image: str
    image_id: int
    cell: int
    box: Box
    window: Box
    similarity: float
    in_lesion: bool | None
    """None where the image has no mask."""


class PrototypeInfo(PatchInfo):
    id: int
    name: str | None
    class_name: str = Field(serialization_alias="class")
    weights: dict[str, float]
    nearest: list[PatchInfo]


def record(session: Session, run: Run, card: ModelCard) -> None:
    """Point each prototype and each of its nearest matches to a patch."""
    for prototype in card.prototypes:
        for rank, match in enumerate(prototype.matches):
            patch = patch_at(session, match.image_id, card.grid.box(match.cell))
            session.add(
                PrototypePatch(run_id=run.id, prototype=prototype.id, rank=rank, patch=patch)
            )


def patch_ids(session: Session, run: Run) -> dict[tuple[int, int], int]:
    """By prototype and rank."""
    rows = session.scalars(select(PrototypePatch).filter_by(run_id=run.id))
    return {(row.prototype, row.rank): row.patch_id for row in rows}


def names_of(session: Session, card: ModelCard) -> dict[int, str | None]:
    """The confirmed name of each prototype, by its id."""
    places = [(each.source.image_id, card.grid.box(each.source.cell)) for each in card.prototypes]
    found = zip(card.prototypes, names.names_of(session, places), strict=True)
    return {prototype.id: name or prototype.name for prototype, name in found}


def describe(home: Home, session: Session, run: Run) -> list[PrototypeInfo]:
    card, patches = service.card_of(home, run), patch_ids(session, run)
    infos, confirmed = [], names_of(session, card)
    for prototype, weights in zip(card.prototypes, zip(*card.weights, strict=True), strict=True):
        source, *nearest = (
            PatchInfo(
                patch=patches[prototype.id, rank],
                image=match.image,
                image_id=match.image_id,
                cell=match.cell,
                box=card.grid.box(match.cell),
                window=card.grid.window(match.cell),
                similarity=match.similarity,
                in_lesion=match.in_lesion,
            )
            for rank, match in enumerate(prototype.matches)
        )
        infos.append(
            PrototypeInfo(
                **source.model_dump(),
                id=prototype.id,
                name=confirmed[prototype.id],
                class_name=prototype.class_name,
                weights=dict(zip(card.classes, weights, strict=True)),
                nearest=nearest,
            )
        )
    return infos


def find(card: ModelCard, prototype_id: int) -> Prototype:
    if not 1 <= prototype_id <= len(card.prototypes):
        raise NotFoundError(f"This run has no prototype {prototype_id}.")
    return card.prototypes[prototype_id - 1]


def picture(
    home: Home, session: Session, run: Run, prototype_id: int, rank: int, *, crop: bool, heat: bool
) -> Picture:
    card, bundle = service.card_of(home, run), service.bundle_of(home, run)
    prototype = find(card, prototype_id)
    if not 0 <= rank < len(prototype.matches):
        raise NotFoundError(f"Prototype {prototype_id} has no patch of rank {rank}.")
    match = prototype.matches[rank]
    if not run.dataset.deleted:
        whole = service.picture_of(home, run, session.get_one(Image, match.image_id))
    elif rank == 0:
        whole = Picture(bundle / prototype.source_file, transient=True)
    else:
        raise NotFoundError("That patch went with the run's data set.")
    if crop:
        return whole.cropped(card.grid, match.cell)
    if heat:
        maps = np.load(bundle / MAPS_FILE, mmap_mode="r")
        whole = whole.heated(maps[prototype_id - 1, rank], prototype.heat_scale)
    return whole.marked(card.grid, match.cell)
