import functools
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import fetch
from app.datasets import service as datasets
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.runs import inputs
from app.runs.choices import Choices
from app.runs.inputs import RunInputs, Summary
from app.runs.models import Run
from ml.errors import InputError
from ml.files import write_whole
from ml.prototypes.card import ModelCard

TRAIN_JOB = "train"
INPUTS_FILE = "inputs.json"

_load_card = functools.lru_cache(maxsize=64)(ModelCard.load)


class RunInfo(BaseModel):
    id: int
    dataset: str
    dataset_id: int
    job: int
    state: State
    created_at: datetime
    choices: Choices
    summary: Summary


def create(home: Home, session: Session, user: User, choices: Choices) -> Run:
    dataset = datasets.find(session, choices.dataset)
    frozen = inputs.gather(session, dataset, choices)
    settled = {"dataset": dataset.id, "classes": frozen.summary.classes}
    run = Run(
        user_id=user.id,
        dataset=dataset,
        valid_set_id=choices.valid_set,
        job=jobs.add(session, TRAIN_JOB, {}),
        choices=choices.model_dump() | settled,
        summary=frozen.summary.model_dump(),
        folder=f"runs/{uuid.uuid4().hex}",
    )
    session.add(run)
    session.flush()
    write_whole(home.folder / run.folder / INPUTS_FILE, frozen.model_dump_json().encode())
    return run


def all_runs(session: Session, dataset_id: int | None = None) -> Sequence[Run]:
    runs = select(Run).order_by(Run.id.desc())
    return session.scalars(runs.filter_by(dataset_id=dataset_id) if dataset_id else runs).all()


def finished(session: Session, run_id: int) -> Run:
    run = fetch(session, Run, run_id)
    if not run.finished:
        raise InputError(f"Run {run.id} has no model: its training is {run.job.state}.")
    return run


def info(run: Run) -> RunInfo:
    return RunInfo(
        id=run.id,
        dataset=run.dataset.name,
        dataset_id=run.dataset_id,
        job=run.job_id,
        state=State(run.job.state),
        created_at=run.created_at,
        choices=Choices.model_validate(run.choices),
        summary=Summary.model_validate(run.summary),
    )


def bundle_of(home: Home, run: Run) -> Path:
    return home.folder / run.folder


def inputs_of(home: Home, run: Run) -> RunInputs:
    return RunInputs.model_validate_json((bundle_of(home, run) / INPUTS_FILE).read_bytes())


def card_of(home: Home, run: Run) -> ModelCard:
    return _load_card(bundle_of(home, run))
