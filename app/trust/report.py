"""All that is known of how far a run can be trusted."""

from typing import Any

from pydantic import BaseModel, TypeAdapter
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.datasets.service import Credit
from app.feedback.models import ValidSet
from app.home import Home
from app.jobs import service as jobs
from app.jobs.service import JobStatus
from app.runs import evaluations
from app.runs import service as runs
from app.runs.choices import settings_of
from app.runs.models import Evaluation, Run
from app.runs.service import RunInfo
from app.trust import probings, reviewers, sets
from app.trust.reviewers import Reviewer
from app.trust.sets import SetFigures
from app.wording import SPLIT_TITLES
from ml.probing.results import Probes
from ml.prototypes.explanation import alike_groups

_LEAST_TO_CORRELATE = 10


class Source(BaseModel):
    name: str
    credits: list[Credit]
    is_gone: bool


class Facts(BaseModel):
    run: RunInfo
    sources: dict[int, Source]
    """By data set."""
    settings: dict[str, Any]
    libraries: dict[str, str]
    reviewers: list[Reviewer] | None
    """None if there was no review, or it is not for this reader to see."""
    calibrated: bool
    sets: list[SetFigures]
    """Those that it did not learn from. The sentences go by the first."""
    alike: list[list[int]] | None
    """Every prototype's id, grouped with those that say the same."""
    probes: Probes | None
    probing: JobStatus | None

    def title_of(self, figures: SetFigures) -> str:
        name, split = self.sources[figures.dataset_id].name, figures.split
        return name if split == "all" else f"{name}'s {SPLIT_TITLES[split].lower()} images"


def gather(home: Home, session: Session, run: Run) -> Facts:
    held_out, frozen = probings.held_out(session, run), runs.inputs_of(home, run)
    probing = probings.latest(session, held_out[0]) if held_out else None
    used: list[Dataset] = [run.dataset, *(each.dataset for each in held_out)]
    is_shown = run.valid_set_id and runs.shows_examples(session, run)
    valid_set = session.get_one(ValidSet, run.valid_set_id) if is_shown else None
    return Facts(
        run=runs.info(run),
        sources={
            each.id: Source(
                name=each.name, credits=datasets.credits_of(session, each), is_gone=each.deleted
            )
            for each in dict.fromkeys(used)
        },
        settings={each.key: each.value for each in settings_of(frozen.recipe)},
        libraries=frozen.libraries,
        reviewers=reviewers.behind(session, valid_set) if valid_set else None,
        calibrated=runs.is_calibrated(home, run),
        sets=[sets.figures_on(home, session, each) for each in held_out],
        alike=_alike(home, run, held_out),
        probes=TypeAdapter(Probes | None).validate_python(probing and probing.outcome),
        probing=jobs.status(session, probing.job) if probing else None,
    )


def _alike(home: Home, run: Run, held_out: list[Evaluation]) -> list[list[int]] | None:
    """Not by the training images, where each prototype's own patch sets it apart."""
    if run.is_black_box or not held_out:
        return None
    similarity = evaluations.arrays_of(home, held_out[0]).scores.similarity
    if len(similarity) < _LEAST_TO_CORRELATE:
        return None
    return [[index + 1 for index in group] for group in alike_groups(similarity)]
