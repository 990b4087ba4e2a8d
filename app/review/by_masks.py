"""A rule that stands in for a reviewer, for experiments: it reads the masks."""

import random

from pydantic import BaseModel

from app.accounts.models import User
from app.feedback import decisions, valid_sets
from app.feedback.decisions import Author, NewDecision
from app.feedback.models import Reason, Verdict
from app.feedback.valid_sets import Sources
from app.home import Home
from app.review import queue
from app.review.knowledge import Knowledge
from app.runs import service as runs
from app.runs import surveys
from app.runs.models import Run
from ml.errors import InputError
from ml.grid import IN_LESION_SHARE
from ml.progress import Report, Stage


class Outcome(BaseModel):
    valid_set: int
    kept: int
    discarded: int
    """In the valid set, which holds the rule's earlier decisions too."""
    decided: int
    """This time."""


def review(
    home: Home, user: User, run: Run, count: int, wrong: float, report: Report, *, with_mine: bool
) -> Outcome:
    """Decide the queue's next `count` patches, a share of them `wrong` on purpose."""
    runs.card_of(home, run)
    frozen = runs.inputs_of(home, run)
    masks = surveys.folder_of(home, frozen).masks()
    has_mask = (masks >= 0).any(axis=1)
    if not has_mask.any():
        raise InputError(f"No training image of run {run.id} has a mask for the rule to read.")
    # A careless rule is another author, so that its slips stay out of other experiments.
    rule = Author(user.id, f"masks, {wrong:g} wrong" if wrong else "masks")
    sources = Sources(run.dataset_id, (rule, Author(user.id)) if with_mine else (rule,))
    chance = random.Random(f"{frozen.seed} {len(frozen.examples)}")
    slips = chance.sample(range(count), round(wrong * count))

    stage, decided = Stage(report, "Deciding by the masks", count), 0
    while decided < count:
        with home.read() as session:
            knowledge = Knowledge(home, session, run, valid_sets.judged(session, sources))
        place = next(queue.upcoming(knowledge, has_mask), None)
        if place is None:
            break
        item, keep = knowledge.item(place), (masks[place] >= IN_LESION_SHARE) != (decided in slips)
        verdict, reason = (Verdict.KEEP, None) if keep else (Verdict.DISCARD, Reason.NOT_LESION)
        decision = NewDecision(image_id=item.image_id, box=item.box, verdict=verdict, reason=reason)
        with home.write() as session:
            decisions.decide(session, rule, run.dataset_id, [decision])
        decided += 1
        stage.advance()

    with home.write() as session:
        made = valid_sets.freeze(session, sources)
    return Outcome(valid_set=made.id, kept=made.kept, discarded=made.discarded, decided=decided)
