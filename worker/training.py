from pathlib import Path
from typing import cast

import numpy as np
import torch
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.models import Split
from app.jobs.attempts import Attempt
from app.masks.segmenting import Wanted
from app.runs import evaluations, prototypes, service, surveys
from app.runs.inputs import RunInputs, with_masks_made
from app.runs.models import Run
from ml.black_box.classifier import Classifier, save_classifier
from ml.black_box.recipe import BlackBoxRecipe
from ml.black_box.training import train_classifier
from ml.calibration import fit_scale
from ml.close_ups.inputs import CloseUpInputs
from ml.familiarity import Familiarity
from ml.fit import Checkpoints
from ml.inputs import Inputs
from ml.lessons import find_lessons
from ml.metrics import Floats, Integers
from ml.progress import Stage
from ml.prototypes.bundle import Model, save_bundle
from ml.prototypes.card import ModelCard
from ml.prototypes.recipes import Recipe
from ml.prototypes.scores import Scores
from ml.prototypes.training import Training
from ml.samples import Sample
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of
from worker.evaluating import SCORING, score
from worker.loading import familiarity_inputs, inputs_for, require_outlines
from worker.segmenting import make_masks


def import_libraries() -> None:
    """What PyTorch would import only at the first step, which takes it two seconds."""
    weight = torch.zeros(1, requires_grad=True)
    weight.sum().backward()
    torch.optim.Adam([weight]).step()


def train(attempt: Attempt) -> None:
    home, frozen = attempt.home, _with_masks(attempt)
    recipe, classes = frozen.recipe, frozen.summary.classes
    train, val = frozen.samples(home, Split.TRAIN), frozen.samples(home, Split.VAL)
    inputs = inputs_for(home, recipe.encoder)
    if isinstance(recipe, Recipe) and recipe.close_ups:
        require_outlines("The recipe's close-ups need", "choose another recipe")
        inputs = CloseUpInputs(inputs, recipe.close_ups, {}).tuned_on(
            train, frozen.seed, attempt.report, checkpoints_of(attempt, "tuning.pt")
        )
    everything = [sample for split in Split for sample in frozen.samples(home, split)]
    inputs.prepare(everything, attempt.report)
    inputs.hold(everything)
    checkpoints = checkpoints_of(attempt)
    model: Model | Classifier
    if isinstance(recipe, BlackBoxRecipe):
        model = train_classifier(
            recipe, classes, train, val, inputs, frozen.seed, attempt.report, checkpoints
        )
    else:
        survey = _survey(attempt, frozen, recipe)
        training = Training(recipe, classes, train, val, inputs, frozen.seed, survey)
        model = training.run(attempt.report, checkpoints)
    finish(attempt, frozen, model)


def finish(attempt: Attempt, frozen: RunInputs, model: Model | Classifier) -> None:
    """Evaluate a model on its run's splits, and store it as that run."""
    home, draft, card = attempt.home, attempt.folder / "bundle", None
    splits = {split: samples for split in Split if (samples := frozen.samples(home, split))}
    stage = Stage(attempt.report, SCORING, len(frozen.images))
    looker = model.scorer if isinstance(model, Model) else model
    found = {split: score(looker, samples, stage) for split, samples in splits.items()}
    if isinstance(model, Model):
        card = _save_calibrated(model, frozen, cast(dict[Split, Scores], found), draft)
    else:
        found |= _save_black_box(model, frozen, cast(dict[Split, Floats], found), draft)
    _save_familiarity(attempt, splits[Split.TRAIN], looker.inputs, draft)
    if isinstance(looker.inputs, CloseUpInputs):
        np.save(draft / service.SEEN_FILE, looker.inputs.seen(splits[Split.TRAIN]))

    with attempt.finishing() as session:
        run = _run(session, attempt)
        if card:
            prototypes.record(session, run, card)
        for split, samples in splits.items():
            evaluation = evaluations.new(run, run.dataset, split, run.job, left_out={})
            session.add(evaluation)
            evaluations.store(home, evaluation, samples, found[split], card)
        for file in draft.iterdir():
            file.replace(service.bundle_of(home, run) / file.name)


def checkpoints_of(attempt: Attempt, name: str = "checkpoint.pt") -> Checkpoints:
    return Checkpoints(attempt.folder / name, attempt.latest(name))


def _validation_labels(frozen: RunInputs) -> Integers:
    return np.array([image.label for image in frozen.images_in(Split.VAL)])


def _save_calibrated(
    model: Model, frozen: RunInputs, found: dict[Split, Scores], bundle: Path
) -> ModelCard:
    card = save_bundle(model, found[Split.TRAIN], bundle)
    if val := found.get(Split.VAL):
        point = frozen.summary.operating_point
        card = card.calibrated(val.similarity, _validation_labels(frozen), point)
        card.save(bundle)
    return card


def _save_black_box(
    model: Classifier, frozen: RunInputs, found: dict[Split, Floats], bundle: Path
) -> dict[Split, Floats]:
    """Gives the points as they are once it is calibrated."""
    scale = fit_scale(found[Split.VAL], _validation_labels(frozen)) if Split.VAL in found else None
    recipe = cast(BlackBoxRecipe, frozen.recipe)
    save_classifier(model, recipe, frozen.summary.classes, bundle, scale)
    return {split: points * (scale or 1) for split, points in found.items()}


def _save_familiarity(attempt: Attempt, train: list[Sample], own: Inputs, bundle: Path) -> None:
    if inputs := familiarity_inputs(attempt.home, own):
        Familiarity.of(inputs, train, attempt.report).save(bundle)


def _run(session: Session, attempt: Attempt) -> Run:
    return session.scalars(select(Run).filter_by(job_id=attempt.job_id)).one()


def _with_masks(attempt: Attempt) -> RunInputs:
    home = attempt.home
    with home.read() as session:
        run = _run(session, attempt)
    frozen = service.inputs_of(home, run)
    # By the row, which is committed after the file is written.
    if run.summary["masks_to_make"]:
        make_masks(attempt, run.dataset, Wanted(classes=frozen.summary.classes))
        with attempt.write() as (session, _):
            frozen = with_masks_made(session, run.dataset, frozen)
            service.freeze(home, _run(session, attempt), frozen)
    return frozen


def _survey(attempt: Attempt, frozen: RunInputs, recipe: Recipe) -> Survey:
    home = attempt.home
    folder = surveys.folder_of(home, frozen)
    if not folder.is_written:
        samples = frozen.samples(home, Split.TRAIN)
        inputs = inputs_for(home, recipe.surveyed_by)
        inputs.prepare(samples, attempt.report)
        attempt.report("Preparing the review", 0)
        masks = inputs.lesion_shares(samples).numpy()
        folder.write(survey_of(inputs, samples, home.folder), masks, find_lessons(samples))
    return folder.survey()
