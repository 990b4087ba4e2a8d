from typing import cast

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
from ml.fit import Checkpoints
from ml.lessons import find_lessons
from ml.progress import Stage
from ml.prototypes.bundle import Model, save_bundle
from ml.prototypes.scores import Scores
from ml.prototypes.training import Training
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of
from worker.evaluating import SCORING, score
from worker.loading import inputs_for
from worker.segmenting import make_masks

CHECKPOINT = "checkpoint.pt"


def import_libraries() -> None:
    """What PyTorch would import only at the first step, which takes it two seconds."""
    weight = torch.zeros(1, requires_grad=True)
    weight.sum().backward()
    torch.optim.Adam([weight]).step()


def train(attempt: Attempt) -> None:
    home, frozen = attempt.home, _with_masks(attempt)
    recipe, classes = frozen.recipe, frozen.summary.classes
    inputs = inputs_for(home, recipe.encoder)
    everything = [sample for split in Split for sample in frozen.samples(home, split)]
    inputs.prepare(everything, attempt.report)
    inputs.hold(everything)
    train, val = frozen.samples(home, Split.TRAIN), frozen.samples(home, Split.VAL)
    checkpoints = Checkpoints(attempt.folder / CHECKPOINT, attempt.latest(CHECKPOINT))
    model: Model | Classifier
    if isinstance(recipe, BlackBoxRecipe):
        model = train_classifier(
            recipe, classes, train, val, inputs, frozen.seed, attempt.report, checkpoints
        )
    else:
        survey = _survey(attempt, frozen)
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
        card = save_bundle(model, cast(Scores, found[Split.TRAIN]), draft)
    else:
        save_classifier(model, cast(BlackBoxRecipe, frozen.recipe), frozen.summary.classes, draft)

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


def _survey(attempt: Attempt, frozen: RunInputs) -> Survey:
    home = attempt.home
    folder = surveys.folder_of(home, frozen)
    if not folder.is_written:
        samples = frozen.samples(home, Split.TRAIN)
        inputs = inputs_for(home, frozen.recipe.encoder.held_still)
        inputs.prepare(samples, attempt.report)
        attempt.report("Preparing the review", 0)
        masks = inputs.lesion_shares(samples).numpy()
        folder.write(survey_of(inputs, samples), masks, find_lessons(samples))
    return folder.survey()
