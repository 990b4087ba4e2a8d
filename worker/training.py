from sqlalchemy import select

from app.datasets.models import Split
from app.jobs.attempts import Attempt
from app.runs import evaluations, prototypes, service
from app.runs.models import Run
from ml.device import choose_compute
from ml.fit import Checkpoints
from ml.inputs import Inputs
from ml.progress import Stage
from ml.prototypes.bundle import save_bundle
from ml.prototypes.training import Training

CHECKPOINT = "checkpoint.pt"


def train(attempt: Attempt) -> None:
    home, this_run = attempt.home, select(Run).filter_by(job_id=attempt.job_id)
    with home.read() as session:
        frozen = service.inputs_of(home, session.scalars(this_run).one())
    splits = {
        split: [image.sample(home) for image in frozen.images if image.split is split]
        for split in Split
    }

    inputs = Inputs(frozen.recipe.encoder, choose_compute(home.settings.device), home.cache)
    inputs.prepare([sample for samples in splits.values() for sample in samples], attempt.report)
    training = Training(
        frozen.recipe,
        frozen.summary.classes,
        splits[Split.TRAIN],
        splits[Split.VAL],
        inputs,
        frozen.seed,
    )
    training.run(
        attempt.report, Checkpoints(attempt.folder / CHECKPOINT, attempt.latest(CHECKPOINT))
    )

    stage = Stage(attempt.report, "Scoring every image", len(frozen.images))
    scores = {split: training.scorer.score(each, stage) for split, each in splits.items() if each}
    draft = attempt.folder / "bundle"
    card = save_bundle(training, scores[Split.TRAIN], draft)

    with attempt.finishing() as session:
        run = session.scalars(this_run).one()
        prototypes.record(session, run, card)
        for split, split_scores in scores.items():
            evaluation = evaluations.new(run, run.dataset, split, run.job, left_out={})
            evaluations.store(home, evaluation, card, splits[split], split_scores)
            session.add(evaluation)
        for file in draft.iterdir():
            file.replace(service.bundle_of(home, run) / file.name)
