"""What some decisions say about one run's training images."""

import functools
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets.models import Split
from app.feedback import valid_sets
from app.feedback.decisions import Author
from app.feedback.models import Reason, ValidSet, Verdict
from app.feedback.patches import JudgedPatch
from app.feedback.valid_sets import Sources
from app.home import Home
from app.memo import remembered
from app.runs import evaluations, surveys
from app.runs import service as runs
from app.runs.inputs import FrozenImage, RunInputs
from app.runs.models import Run
from ml.grid import IN_LESION_SHARE, Box
from ml.metrics import Floats, Integers
from ml.prototypes.explanation import influence
from ml.spreading.guess import MOST_ANSWERS, Answers, Guess

type Place = tuple[int, int]
"""A row of the training images, and a cell."""


class Item(BaseModel, serialize_by_alias=True):
    """A cell of a training image, as a review shows it."""

    image_id: int
    image: str
    class_name: str = Field(serialization_alias="class")
    cell: int
    box: Box
    prototype: int | None
    verdict: Verdict | None
    reason: Reason | None


def sources_of(session: Session, user: User, run: Run) -> Sources:
    """A person builds on their own decisions, and on an imported valid set that the run had."""
    return Sources(run.dataset_id, (Author(user.id),), _imported(session, run))


def _imported(session: Session, run: Run) -> int | None:
    return run.valid_set_id and session.get_one(ValidSet, run.valid_set_id).imported


@remembered(8, lambda run, _frozen: run.folder)
def _training_images(_run: Run, frozen: RunInputs) -> tuple[list[FrozenImage], dict[int, int]]:
    """And the row of each, by its id."""
    images = frozen.images_in(Split.TRAIN)
    return images, {image.id: row for row, image in enumerate(images)}


class Knowledge:
    def __init__(
        self, home: Home, session: Session, run: Run, judged: Sequence[JudgedPatch]
    ) -> None:
        self.run, self.frozen, self.card = run, runs.inputs_of(home, run), runs.card_of(home, run)
        self.grid, (self.images, self.rows) = self.card.grid, _training_images(run, self.frozen)
        self.given = self.frozen.examples if runs.shows_examples(session, run) else []
        """The run's examples, unless they would tell a reviewer what others decided."""
        self.imported = _imported(session, run)
        self.folder, self._bundle = surveys.folder_of(home, self.frozen), runs.bundle_of(home, run)
        arrays = evaluations.arrays_of(home, evaluations.own(session, run)[Split.TRAIN])
        self.labels, self.scores = arrays.labels, arrays.scores
        self.judged = [each for each in judged if each.image_id in self.rows]
        self._cell_at = functools.cache(self.grid.cell_at)
        cells_of = functools.cache(self.grid.cells_of_patch)
        self.decided = {
            (self.rows[each.image_id], cell): each
            for each in self.judged
            for cell in cells_of(each.box)
        }
        by_influence = np.argsort(-influence(self.card, self.scores.similarity), kind="stable")
        self.prototypes = {
            (self.rows[each.source.image_id], each.source.cell): each
            for each in (self.card.prototypes[index] for index in by_influence)
        }
        """By place, the most influential first."""

    @classmethod
    def of_person(cls, home: Home, session: Session, run: Run, user: User) -> Self:
        return cls(home, session, run, valid_sets.judged(session, sources_of(session, user, run)))

    def place_of(self, patch: JudgedPatch) -> Place:
        return self.rows[patch.image_id], self._cell_at(patch.box)

    def item(self, place: Place) -> Item:
        row, cell = place
        image, decision = self.images[row], self.decided.get(place)
        return Item(
            image_id=image.id,
            image=image.name,
            class_name=self.card.classes[image.label],
            cell=cell,
            box=self.grid.box(cell),
            prototype=self.prototypes[place].id if place in self.prototypes else None,
            verdict=decision.verdict if decision else None,
            reason=decision.reason if decision else None,
        )

    @functools.cached_property
    def guess(self) -> Guess:
        return self.guess_from(MOST_ANSWERS)

    def guess_from(self, most: int) -> Guess:
        answers = Answers.listed(
            (*self.place_of(each), each.verdict is Verdict.KEEP)
            for each in self.judged
            if each.verdict is Verdict.KEEP or each.is_not_lesion
        )
        return Guess(self.folder.survey(), answers, self.masks_in_use(), most)

    def masks_in_use(self) -> Floats | None:
        return self.folder.masks() if self.card.recipe.mask_loss else None

    @functools.cached_property
    def seen(self) -> NDArray[np.bool_]:
        """(N, L): the cells that the model looks at."""
        if self.card.recipe.close_ups:
            return np.asarray(np.load(self._bundle / runs.SEEN_FILE, mmap_mode="r"))
        return np.broadcast_to(True, (len(self.images), self.grid.cells))

    @property
    def spreads(self) -> bool:
        return self.card.recipe.spreading and any(each.is_not_lesion for each in self.judged)

    def ignored(self, rows: Integers) -> NDArray[np.bool_]:
        """(n, L): the cells that training with these decisions treats as no lesion."""
        return (self.guess.heeded(rows) < IN_LESION_SHARE) | ~self.seen[rows]
