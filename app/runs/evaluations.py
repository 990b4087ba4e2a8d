"""One run on one set of images: a row of metrics, and arrays on disk."""

import functools
import re
import uuid
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import NotFoundError, visible
from app.datasets import service as datasets
from app.datasets.models import Dataset, Image, Split
from app.datasets.splits import split_groups
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import UNFINISHED, Job, State
from app.runs import service
from app.runs.inputs import FrozenImage, freeze_images
from app.runs.models import Evaluation, Run
from ml.errors import InputError
from ml.metrics import Floats, Integers, measure
from ml.prototypes.card import ModelCard
from ml.prototypes.explanation import evidence_outside, total_points
from ml.prototypes.scores import Scores
from ml.samples import Sample

EVALUATE_JOB = "evaluate"

Part = Literal["train", "val", "test", "all"]


class EvaluationInfo(BaseModel):
    id: int
    run: int
    dataset: str
    split: str
    job: int
    state: State
    left_out: dict[str, int]
    outdated: bool
    """The data set has changed since."""
    images: int | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    recall: dict[str, float | None] = {}
    confusion: list[list[int]] = []
    """Rows are true classes and columns predicted ones, in the order of `recall`."""
    evidence_outside: float | None = None


@dataclass(frozen=True)
class Arrays:
    """One row for each image."""

    folder: Path
    image_ids: Integers
    labels: Integers
    lesions: Integers
    points: Floats
    evidence_outside: Floats
    """NaN with no mask, or no prototypes."""

    @functools.cached_property
    def scores(self) -> Scores:
        """Only a prototype network has them."""
        return Scores.load(self.folder)


def request(
    home: Home, session: Session, run: Run, dataset: Dataset, part: Part | None
) -> Evaluation:
    """Queued unless it is made or under way. A run's own splits stay as it had them."""
    part = part or ("test" if dataset.id == run.dataset_id else "all")
    same = select(Evaluation).filter_by(run_id=run.id, dataset_id=dataset.id, split=part)
    usable = same.join(Evaluation.job).where(Job.state.in_([*UNFINISHED, State.DONE]))
    is_current = (Evaluation.revision == dataset.revision) | (Evaluation.job_id == run.job_id)
    if existing := session.scalar(usable.where(is_current)):
        existing.job.held = False  # Someone wants it now, even if its sweep is paused.
        return existing
    _, left_out = choose_images(home, session, run, dataset, part)
    job = jobs.add(session, EVALUATE_JOB, {}, dataset_id=dataset.id)
    evaluation = new(run, dataset, part, job, left_out)
    session.add(evaluation)
    session.flush()
    return evaluation


def new(run: Run, dataset: Dataset, part: str, job: Job, left_out: dict[str, int]) -> Evaluation:
    folder = f"evaluations/{uuid.uuid4().hex}"
    return Evaluation(
        run=run,
        dataset=dataset,
        split=part,
        job=job,
        folder=folder,
        revision=run.summary["revision"] if job.id == run.job_id else dataset.revision,
        left_out=left_out,
    )


def choose_images(
    home: Home, session: Session, run: Run, dataset: Dataset, part: str
) -> tuple[list[FrozenImage], dict[str, int]]:
    """The images that can be scored fairly, and how many others are left out for each reason."""
    frozen = service.inputs_of(home, run)
    classes, training = frozen.summary.classes, frozen.images_in(Split.TRAIN)
    is_external = dataset.id != run.dataset_id
    return unseen_images(session, dataset, part, classes, training, is_external=is_external)


def unseen_images(
    session: Session,
    dataset: Dataset,
    part: str,
    classes: list[str],
    training: Sequence[FrozenImage],
    *,
    is_external: bool,
) -> tuple[list[FrozenImage], dict[str, int]]:
    pictures = {key for image in training for key in _picture_keys(image)}
    # A bare number means another lesion in another table.
    lesions = {name for image in training if not (name := image.lesion_name or "0").isdecimal()}
    left_out: Counter[str] = Counter()
    images = []
    everything = datasets.images_of(session, dataset, excluded_too=True)
    # Images may have been added or moved since the training.
    groups = dict(zip((image.id for image in everything), split_groups(everything), strict=True))
    trained_on = {groups.get(image.id) for image in training}
    for image in everything:
        if part not in ("all", image.split):
            continue
        if image.excluded:
            left_out["excluded from the data set"] += 1
        elif image.label.class_name not in classes:
            left_out["of a class that the model does not know"] += 1
        elif not pictures.isdisjoint(_picture_keys(image) if is_external else [image.digest]):
            left_out["among the model's training images"] += 1
        elif groups[image.id] in trained_on or (is_external and image.lesion in lesions):
            left_out["of a lesion that the model trained on"] += 1
        else:
            images.append(image)
    if not images:
        where = dataset.name if part == "all" else f"The {part} split of {dataset.name}"
        reasons = "".join(f" {count} are {reason}." for reason, count in left_out.items())
        raise InputError(f"{where} has no image of {' or '.join(classes)} to evaluate on.{reasons}")
    return freeze_images(images, classes), dict(left_out)


def _picture_keys(image: Image | FrozenImage) -> list[str]:
    """A copy from another archive has other bytes, and keeps its ISIC name."""
    return [image.digest, *re.findall(r"^ISIC_\d{7}", image.name)]


def store(
    home: Home,
    evaluation: Evaluation,
    samples: Sequence[Sample],
    found: Scores | Floats,
    card: ModelCard | None,
) -> None:
    """What was `found` is a prototype network's scores, with its card, or a black box's points."""
    ids, labels, lesions = np.transpose([(each.id, each.label, each.lesion) for each in samples])
    _store(home, evaluation, (ids, labels, lesions), found, card)


def repeat(home: Home, session: Session, earlier: Evaluation, run: Run, card: ModelCard) -> None:
    """Give a run with the same network, and another last layer, its parent's evaluation."""
    job = run.job
    if earlier.job_id != earlier.run.job_id:
        job = jobs.add(session, EVALUATE_JOB, {}, dataset_id=earlier.dataset_id)
        jobs.end(job, State.DONE)
    evaluation = new(run, earlier.dataset, earlier.split, job, earlier.left_out)
    evaluation.revision = earlier.revision
    session.add(evaluation)
    arrays = arrays_of(home, earlier)
    _store(home, evaluation, (arrays.image_ids, arrays.labels, arrays.lesions), arrays.scores, card)


def _store(
    home: Home,
    evaluation: Evaluation,
    images: tuple[Integers, Integers, Integers],
    found: Scores | Floats,
    card: ModelCard | None,
) -> None:
    folder = home.folder / evaluation.folder
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(found, Scores):
        assert card
        found.save(folder)
        points = total_points(card, found.similarity)
        outside = evidence_outside(card, found.similarity, found.outside)
    else:
        points, outside = found.astype(float), np.full(len(found), np.nan)
    arrays = Arrays(folder, *images, points, outside)
    for each in fields(Arrays)[1:]:
        np.save(folder / f"{each.name}.npy", getattr(arrays, each.name))
    classes = evaluation.run.summary["classes"]
    evaluation.metrics = asdict(measure(classes, arrays.labels, points, outside))


def arrays_of(home: Home, evaluation: Evaluation) -> Arrays:
    if evaluation.metrics is None:
        raise InputError(
            f"Evaluation {evaluation.id} has no results: it is {evaluation.job.state}."
        )
    folder: Path = home.folder / evaluation.folder
    names = (each.name for each in fields(Arrays)[1:])
    return Arrays(folder, *(np.load(folder / f"{name}.npy", mmap_mode="r") for name in names))


def row_of(arrays: Arrays, evaluation: Evaluation, image: Image) -> int:
    for row in np.flatnonzero(arrays.image_ids == image.id):
        return int(row)
    raise NotFoundError(f"Image {image.id} is not part of evaluation {evaluation.id}.")


def of_run(session: Session, run: Run) -> Sequence[Evaluation]:
    its = select(Evaluation).filter_by(run_id=run.id).order_by(Evaluation.id)
    return visible(session, session.scalars(its))


def own(session: Session, run: Run) -> dict[Split, Evaluation]:
    """Those that the run ended with, of each split that it has."""
    return {Split(each.split): each for each in of_run(session, run) if each.job_id == run.job_id}


def validation_arrays(home: Home, session: Session, run: Run) -> tuple[Evaluation, Arrays]:
    evaluation = own(session, run).get(Split.VAL)
    if evaluation is None:
        raise InputError(f"Run {run.id} has no validation images to judge a change by.")
    return evaluation, arrays_of(home, evaluation)


def on_validation(session: Session, runs: Collection[Run]) -> dict[int, EvaluationInfo]:
    """By run. Lists show these, so that nobody chooses a model by its test figures."""
    its = select(Evaluation).join(Evaluation.run).where(Evaluation.dataset_id == Run.dataset_id)
    found = its.where(Run.id.in_([run.id for run in runs]), Evaluation.split == Split.VAL)
    return {evaluation.run_id: info(evaluation) for evaluation in session.scalars(found)}


def info(evaluation: Evaluation) -> EvaluationInfo:
    return EvaluationInfo(
        id=evaluation.id,
        run=evaluation.run_id,
        dataset=evaluation.dataset.name,
        split=evaluation.split,
        job=evaluation.job_id,
        state=State(evaluation.job.state),
        left_out=evaluation.left_out,
        outdated=evaluation.revision != evaluation.dataset.revision,
        **evaluation.metrics or {},
    )
