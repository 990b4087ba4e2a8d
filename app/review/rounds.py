"""A run, its review, and the run that follows."""

from sqlalchemy.orm import Session

from app.accounts.models import User
from app.feedback import valid_sets
from app.home import Home
from app.review.knowledge import sources_of
from app.runs import service as runs
from app.runs.choices import Choices
from app.runs.models import Run


def retrain(home: Home, session: Session, user: User, run: Run) -> Run:
    """Queue the same training again, with all that the user has decided so far."""
    valid_set = valid_sets.freeze(session, sources_of(session, user, run))
    choices = Choices.model_validate(run.choices | {"valid_set": valid_set.id})
    return runs.create(home, session, user, choices, parent=run)


def chain(session: Session, run: Run) -> list[Run]:
    """The run's ancestors, itself, and all that came of it, the oldest first."""
    others = {each.id: each for each in runs.all_runs(session, run.dataset_id)}
    family = {run.id}
    for number in sorted(others):
        if others[number].parent_id in family:
            family.add(number)
    while run.parent_id in others:
        run = others[run.parent_id or 0]
        family.add(run.id)
    return [others[number] for number in sorted(family)]
