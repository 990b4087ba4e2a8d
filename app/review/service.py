"""A person's review of one run's prototypes."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import NotFoundError
from app.feedback import decisions, valid_sets
from app.feedback.models import Decision, Reason, Verdict
from app.home import Home
from app.runs import prototypes
from app.runs import service as runs
from app.runs.choices import Choices
from app.runs.models import Run

# The paper's valid sets have this many examples of each class.
EXAMPLES_WANTED = 25


class Standing(BaseModel):
    verdict: Verdict
    reason: Reason | None


class ReviewState(BaseModel):
    decisions: dict[int, Standing]
    """By patch, among the run's prototypes and their nearest patches."""
    kept: dict[str, int]
    """For each class, in the whole data set."""
    discarded: int
    last_patch: int | None = None
    """The patch that the request changed."""


def state(session: Session, user: User, run: Run, changed: Decision | None = None) -> ReviewState:
    shown = set(prototypes.patch_ids(session, run).values())
    counts = decisions.tally(session, user, run.dataset_id)
    classes = run.summary["classes"]
    return ReviewState(
        decisions={
            patch_id: Standing.model_validate(decision, from_attributes=True)
            for patch_id, decision in decisions.standing(session, user, shown).items()
        },
        kept={name: counts[name, Verdict.KEEP] for name in classes},
        discarded=sum(counts[name, Verdict.DISCARD] for name in classes),
        last_patch=changed.patch_id if changed else None,
    )


def decide(
    session: Session, user: User, run: Run, patch_id: int, verdict: Verdict, reason: Reason | None
) -> Decision:
    if patch_id not in prototypes.patch_ids(session, run).values():
        raise NotFoundError(f"Run {run.id} shows no patch {patch_id}.")
    return decisions.decide(session, user, patch_id, verdict, reason)


def undo(session: Session, user: User, run: Run) -> Decision:
    return decisions.undo(session, user, set(prototypes.patch_ids(session, run).values()))


def retrain(home: Home, session: Session, user: User, run: Run) -> Run:
    """Queue the same training again, with all that the user has decided so far."""
    valid_set = valid_sets.from_decisions(session, user, run.dataset_id)
    choices = Choices.model_validate(run.choices | {"valid_set": valid_set.id})
    return runs.create(home, session, user, choices)
