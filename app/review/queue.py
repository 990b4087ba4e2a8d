"""What to show a reviewer next: the prototypes, then the patches that will teach the most."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.database import MAX_ID
from app.datasets.service import Page
from app.feedback.models import Verdict
from app.memo import remembered
from app.review.knowledge import Item, Knowledge, Place
from ml.spreading.questions import Pool, questions

PAGE_SIZE = 24
# Choosing questions takes time with the square of the answers that it heeds.
_MOST_HEEDED = 300


class Filters(BaseModel):
    show: Literal["queue", "prototypes", "keep", "discard", "skip"] = "queue"
    class_name: str = Field("", alias="class")
    page: int = Field(1, ge=1, le=MAX_ID, description="The queue has one page, which moves on.")
    held: list[int] = Field(
        [],
        max_length=2 * PAGE_SIZE,
        description="An image's id and a cell, for each patch of the queue that you hold already.",
    )


def upcoming(
    knowledge: Knowledge, allowed_rows: NDArray[np.bool_], held: Sequence[Place] = ()
) -> Iterator[Place]:
    """All that is not decided or `held`, in the order to ask."""
    asked = dict.fromkeys([*knowledge.decided, *held])
    yield from (
        each for each in knowledge.prototypes if each not in asked and allowed_rows[each[0]]
    )
    asked |= dict.fromkeys(knowledge.prototypes)
    guess, pool = knowledge.guess_from(_MOST_HEEDED), _pool_of(knowledge)
    yield from questions(guess, pool, knowledge.grid, list(asked), allowed_rows)


def listing(knowledge: Knowledge, filters: Filters) -> Page[Item]:
    is_wanted = np.array([filters.class_name in ("", name) for name in knowledge.card.classes])
    allowed_rows = is_wanted[knowledge.labels]
    if filters.show == "queue":
        pairs = zip(filters.held[::2], filters.held[1::2], strict=False)
        held = [
            (knowledge.rows[image_id], cell)
            for image_id, cell in pairs
            if image_id in knowledge.rows and 0 <= cell < knowledge.grid.cells
        ]
        places = list(itertools.islice(upcoming(knowledge, allowed_rows, held), PAGE_SIZE))
    elif filters.show == "prototypes":
        places = list(knowledge.prototypes)
    else:
        matching = (each for each in knowledge.judged if each.verdict is Verdict(filters.show))
        places = list(map(knowledge.place_of, matching))[::-1]
    places = [place for place in places if allowed_rows[place[0]]]
    shown = places[(filters.page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    items = list(map(knowledge.item, shown))
    return Page(items=items, total=len(places), page=filters.page, page_size=PAGE_SIZE)


def _round(knowledge: Knowledge) -> int:
    return len(knowledge.judged) // 200


@remembered(8, lambda knowledge: (knowledge.run.folder, _round(knowledge)))
def _pool_of(knowledge: Knowledge) -> Pool:
    """Drawn once for each run, and afresh whenever a reviewer has been through much of it."""
    seed = [knowledge.frozen.seed, len(knowledge.frozen.examples), _round(knowledge)]
    survey, peaks = knowledge.folder.survey(), knowledge.scores.peak
    masks = knowledge.masks_in_use()
    if knowledge.card.recipe.close_ups:
        masks = np.where(knowledge.seen, 1.0 if masks is None else masks, 0)
    return Pool.draw(survey, knowledge.labels, peaks, masks, seed)
