import functools
import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.database import fetch, visible
from app.datasets import pictures
from app.datasets import service as datasets
from app.datasets.models import Dataset, Image, Split
from app.datasets.pictures import Picture
from app.feedback import valid_sets
from app.feedback.decisions import Author
from app.feedback.models import ValidSet
from app.feedback.valid_sets import Sources
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.runs import inputs, weights
from app.runs.choices import Choices
from app.runs.inputs import RunInputs, Summary
from app.runs.models import TRAIN_JOB, Run
from ml.black_box.recipe import BlackBoxRecipe
from ml.cards import read_card
from ml.errors import InputError
from ml.files import write_whole
from ml.presets import AnyRecipe
from ml.prototypes.card import ModelCard
from ml.prototypes.recipes import Recipe
from ml.settings import rebuild

INPUTS_FILE = "inputs.json"
SEEN_FILE = "seen.npy"
"""(N, L), with close-ups: the cells of the training images that are not blank."""

_load_card = functools.lru_cache(maxsize=64)(ModelCard.load)


class RunInfo(BaseModel):
    id: int
    dataset: str
    dataset_id: int
    dataset_deleted: bool
    practice: str | None
    """If its data set is a practice set, the class that carries the marker in training."""
    parent: int | None
    what_if: dict[str, Any] | None
    job: int
    kind: str
    """Of that job: train, save_what_if, operating_point or import_run."""
    state: State
    created_at: datetime
    choices: Choices
    summary: Summary


def create(
    home: Home, session: Session, user: User, choices: Choices, parent: Run | None = None
) -> Run:
    dataset = datasets.find(session, choices.dataset)
    frozen = inputs.gather(session, user, dataset, choices)
    weights.file_of(home, frozen.recipe.encoder.weights)
    valid_set = choices.valid_set
    if valid_set == "mine":
        valid_set = valid_sets.freeze(session, Sources(dataset.id, (Author(user.id),))).id
    settled = choices.model_dump() | {
        "dataset": dataset.id,
        "classes": frozen.summary.classes,
        "mask_loss": frozen.summary.mask_loss,
        "valid_set": valid_set,
    }
    if parent and (point := info(parent).summary.operating_point):
        # Or before-and-after would credit the review with the loss of an offset.
        validated = {frozen.summary.classes[each.label] for each in frozen.images_in(Split.VAL)}
        frozen.summary.operating_point = point if point.class_name in validated else None
    parent = parent or _earlier_round(session, settled)
    return add(home, session, user, TRAIN_JOB, settled, frozen, parent)


def add(
    home: Home,
    session: Session,
    user: User,
    kind: str,
    choices: dict[str, Any],
    frozen: RunInputs,
    parent: Run | None,
) -> Run:
    """Queue a job of this `kind` that makes a run."""
    run = Run(
        user_id=user.id,
        dataset=session.get_one(Dataset, choices["dataset"]),
        valid_set_id=choices["valid_set"],
        parent_id=parent and parent.id,
        job=jobs.add(session, kind, {}, dataset_id=choices["dataset"]),
        by_reviewer=not user.is_researcher,
        choices=choices,
        recipe=asdict(frozen.recipe),
        folder=f"runs/{uuid.uuid4().hex}",
    )
    run.job.user_id = user.id
    freeze(home, run, frozen)
    session.add(run)
    session.flush()
    log.record(session, f"started run {run.id} on {run.dataset.name}", run.dataset_id, user.id)
    return run


def freeze(home: Home, run: Run, frozen: RunInputs) -> None:
    run.summary = frozen.summary.model_dump()
    write_whole(bundle_of(home, run) / INPUTS_FILE, frozen.model_dump_json().encode())


def _earlier_round(session: Session, choices: dict[str, Any]) -> Run | None:
    """The last run that differs only in having no valid set, or an earlier one of its authors."""
    if choices["valid_set"] is None:
        return None
    given = session.get_one(ValidSet, choices["valid_set"])
    earlier = {
        each.id
        for each in valid_sets.of_dataset(session, given.dataset_id)
        if each.id < given.id and (each.authors, each.imported) == (given.authors, given.imported)
    }
    for run in all_runs(session, given.dataset_id):
        is_alike = run.choices | {"valid_set": given.id} == choices
        is_alike &= not run.summary.get("operating_point")
        if is_alike and run.finished and run.is_trained and run.valid_set_id in {None, *earlier}:
            return run
    return None


def all_runs(session: Session, dataset_id: int | None = None) -> Sequence[Run]:
    runs = select(Run).order_by(Run.id.desc())
    found = session.scalars(runs.filter_by(dataset_id=dataset_id) if dataset_id else runs)
    return visible(session, found)


def shows_examples(session: Session, run: Run) -> bool:
    """Not to a reviewer, if they hold another's decisions."""
    return not run.valid_set_id or bool(
        visible(session, [session.get_one(ValidSet, run.valid_set_id)])
    )


def finished(session: Session, run_id: int) -> Run:
    """With its model and its data set."""
    run = with_model(session, run_id)
    if run.dataset.deleted:
        raise InputError(
            f"The data set of run {run.id} was deleted, or is elsewhere. The run can still "
            "explain images, and be evaluated on other data sets."
        )
    return run


def with_model(session: Session, run_id: int) -> Run:
    run = fetch(session, Run, run_id)
    if not run.finished:
        raise InputError(f"Run {run.id} has no model: its training is {run.job.state}.")
    return run


def info(run: Run) -> RunInfo:
    return RunInfo(
        id=run.id,
        dataset=run.dataset.name,
        dataset_id=run.dataset_id,
        dataset_deleted=run.dataset.deleted,
        practice=run.dataset.practice,
        parent=run.parent_id,
        what_if=run.what_if,
        job=run.job_id,
        kind=run.job.kind,
        state=State(run.job.state),
        created_at=run.created_at,
        choices=Choices.model_validate(run.choices),
        summary=Summary.model_validate(run.summary),
    )


def recipe_of(run: Run) -> AnyRecipe:
    return rebuild(BlackBoxRecipe, run.recipe) if run.is_black_box else rebuild(Recipe, run.recipe)


def bundle_of(home: Home, run: Run) -> Path:
    return home.folder / run.folder


def inputs_of(home: Home, run: Run) -> RunInputs:
    return load_inputs(bundle_of(home, run))


def load_inputs(bundle: Path) -> RunInputs:
    # A run's first step writes the file again, with the masks that it made.
    return _read_inputs(bundle / INPUTS_FILE, (bundle / INPUTS_FILE).stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _read_inputs(file: Path, _written: int) -> RunInputs:
    return RunInputs.model_validate_json(file.read_bytes())


def card_of(home: Home, run: Run) -> ModelCard:
    if run.is_black_box:
        raise InputError(f"Run {run.id} is a black box, which has no prototypes.")
    return _load_card(bundle_of(home, run))


def is_calibrated(home: Home, run: Run) -> bool:
    return bool(read_card(bundle_of(home, run)).get("scale"))


def picture_of(home: Home, run: Run, image: Image) -> Picture:
    """Outlined with the mask that the run had, which its figures go by."""
    picture = pictures.of_image(home, image)
    for frozen in inputs_of(home, run).images:
        if frozen.id == image.id:
            digest = frozen.mask_digest
            return replace(picture, mask=home.stored_file(digest) if digest else None)
    return picture
