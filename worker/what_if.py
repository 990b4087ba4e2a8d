import functools

import safetensors.numpy
from sqlalchemy import select

from app.datasets.models import Split
from app.home import Home
from app.jobs.attempts import Attempt
from app.review import what_if
from app.review.what_if import Edits
from app.runs import evaluations, service
from app.runs.models import Run
from ml.prototypes.bundle import load_scorer
from ml.prototypes.scores import Scores
from ml.prototypes.what_if import WhatIf
from worker.loading import inputs_for
from worker.training import finish


def preview(attempt: Attempt) -> None:
    home, payload = attempt.home, attempt.payload
    trial = _trial_of(home, payload["run"])
    arrays = trial.on_validation(Edits.model_validate(payload["edits"]).places())
    home.cache.put(what_if.answer_key(payload), safetensors.numpy.save(arrays))
    with attempt.finishing():
        pass


def prepare(attempt: Attempt) -> None:
    """A little at a time, so that questions from a waiting person come between."""
    is_more = _trial_of(attempt.home, attempt.payload["run"]).prepare_a_little()
    with attempt.finishing() as session:
        if is_more:
            what_if.prepare(session, attempt.payload["run"])


def save(attempt: Attempt) -> None:
    home = attempt.home
    with home.read() as session:
        run = session.scalars(select(Run).filter_by(job_id=attempt.job_id)).one()
    frozen, edits = service.inputs_of(home, run), Edits.model_validate(run.what_if)
    attempt.report("Fitting the last layer", 0)
    finish(attempt, frozen, _trial_of(home, run.parent_id).model(edits.places()))


@functools.lru_cache(maxsize=2)
def _trial_of(home: Home, run_id: int) -> WhatIf:
    with home.read() as session:
        run = service.finished(session, run_id)
        own = evaluations.own(session, run)
    frozen = service.inputs_of(home, run)
    scored = [evaluations.arrays_of(home, own[split]) for split in (Split.TRAIN, Split.VAL)]
    return WhatIf(
        service.card_of(home, run),
        load_scorer(service.bundle_of(home, run), inputs_for(home, frozen.recipe.encoder)),
        frozen.samples(home, Split.TRAIN),
        frozen.samples(home, Split.VAL),
        Scores.joined([arrays.scores for arrays in scored]),
        scratch=home.folder,
    )
