"""The named pattern that each of a run's prototypes is nearest to."""

from datetime import timedelta
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.home import Home
from app.jobs.asking import ask
from app.jobs.broker import Broker
from app.patterns import discoveries
from app.patterns.atlas import annotations_of, load_group, rows_of
from app.patterns.models import Discovery
from app.runs import service as runs
from app.runs.models import Run
from ml.patterns.results import TOGETHER, VECTORS_FILE

EMBED_JOB = "embed_prototypes"
_PATIENCE = timedelta(seconds=30)


class Suggestion(BaseModel):
    name: str
    annotation: int
    similarity: float


def answer_key(payload: dict[str, Any]) -> object:
    return "prototype tiles", payload["bundle"], payload["folder"]


def suggest(home: Home, broker: Broker, session: Session, run: Run) -> dict[int, Suggestion]:
    """By prototype. Near enough is as near as the tiles of a cluster of the named one's size."""
    card = runs.card_of(home, run)
    named = [each for each in annotations_of(session, run.dataset_id) if each.name]
    finished = [each for each in discoveries.of_dataset(session, run.dataset_id) if each.figures]
    if not (finished and named):
        return {}

    def patterns_in(discovery: Discovery) -> int:
        tiles = load_group(home.folder / discovery.folder / TOGETHER)
        return sum(bool(rows_of(tiles, each.tiles)) for each in named)

    discovery = max(finished, key=patterns_in)
    folder = home.folder / discovery.folder
    group, vectors = (
        load_group(folder / TOGETHER),
        np.load(folder / VECTORS_FILE).astype(np.float32),
    )
    payload = {"bundle": run.folder, "folder": discovery.folder, "discovery": discovery.id}
    answer = ask(home, broker, EMBED_JOB, payload, answer_key(payload), _PATIENCE)
    prototypes = safetensors.numpy.load(answer)["vectors"]

    found: dict[int, Suggestion] = {}
    for annotation in named:
        if not (rows := rows_of(group, annotation.tiles)):
            continue
        middle = vectors[rows].sum(axis=0)
        middle /= np.linalg.norm(middle)
        peers = vectors[np.isin(group.table.labels, group.table.labels[rows])]
        least = np.sort(peers @ middle)[-min(annotation.cluster_size, len(peers))]
        for prototype, similarity in zip(card.prototypes, prototypes @ middle, strict=True):
            best = found.get(prototype.id)
            if similarity >= (max(least, best.similarity) if best else least):
                found[prototype.id] = Suggestion(
                    name=annotation.name, annotation=annotation.id, similarity=similarity
                )
    return found
