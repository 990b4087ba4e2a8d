import torch
from sqlalchemy import select

from app.datasets.models import Split
from app.jobs.attempts import Attempt
from app.runs import evaluations, prototypes, service, surveys
from app.runs.inputs import RunInputs
from app.runs.models import Run
from ml.device import Compute, choose_compute
from ml.fit import Checkpoints
from ml.inputs import Inputs
from ml.lessons import find_lessons
from ml.progress import Stage
from ml.prototypes.bundle import Model, save_bundle
from ml.prototypes.training import Training
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of

CHECKPOINT = "checkpoint.pt"


def import_libraries() -> None:
    """What PyTorch would import only at the first step, which takes it two seconds."""
    weight = torch.zeros(1, requires_grad=True)
    weight.sum().backward()
    torch.optim.Adam([weight]).step()


def train(attempt: Attempt) -> None:
    home = attempt.home
    with home.read() as session:
        run = session.scalars(select(Run).filter_by(job_id=attempt.job_id)).one()
    frozen, compute = service.inputs_of(home, run), choose_compute(home.settings.device)
    inputs = Inputs(frozen.recipe.encoder, compute, home.cache)
    everything = [sample for split in Split for sample in frozen.samples(home, split)]
    inputs.prepare(everything, attempt.report)
    inputs.hold(everything)
    training = Training(
        frozen.recipe,
        frozen.summary.classes,
        frozen.samples(home, Split.TRAIN),
        frozen.samples(home, Split.VAL),
        inputs,
        frozen.seed,
        _survey(attempt, frozen, compute),
    )
    checkpoints = Checkpoints(attempt.folder / CHECKPOINT, attempt.latest(CHECKPOINT))
    finish(attempt, frozen, training.run(attempt.report, checkpoints))


def finish(attempt: Attempt, frozen: RunInputs, model: Model) -> None:
    """Evaluate a model on its run's splits, and store it as that run."""
    home = attempt.home
    splits = {split: samples for split in Split if (samples := frozen.samples(home, split))}
    stage = Stage(attempt.report, "Scoring every image", len(frozen.images))
    scores = {split: model.scorer.score(samples, stage) for split, samples in splits.items()}
    draft = attempt.folder / "bundle"
    card = save_bundle(model, scores[Split.TRAIN], draft)

    with attempt.finishing() as session:
        run = session.scalars(select(Run).filter_by(job_id=attempt.job_id)).one()
        prototypes.record(session, run, card)
        for split, split_scores in scores.items():
            evaluation = evaluations.new(run, run.dataset, split, run.job, left_out={})
            evaluations.store(home, evaluation, card, splits[split], split_scores)
            session.add(evaluation)
        for file in draft.iterdir():
            file.replace(service.bundle_of(home, run) / file.name)


def _survey(attempt: Attempt, frozen: RunInputs, compute: Compute) -> Survey:
    home = attempt.home
    folder = surveys.folder_of(home, frozen)
    if not folder.is_written:
        samples = frozen.samples(home, Split.TRAIN)
        inputs = Inputs(frozen.recipe.encoder.held_still, compute, home.cache)
        inputs.prepare(samples, attempt.report)
        attempt.report("Preparing the review", 0)
        masks = inputs.lesion_shares(samples).numpy()
        folder.write(survey_of(inputs, samples), masks, find_lessons(samples))
    return folder.survey()
