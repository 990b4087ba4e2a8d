import itertools
from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from app.jobs.attempts import Attempt
from app.runs import evaluations, service
from app.runs.models import Evaluation
from ml.black_box.classifier import Classifier
from ml.metrics import Floats
from ml.progress import Stage
from ml.prototypes.scores import Scores
from ml.prototypes.scoring import Scorer
from ml.samples import Sample
from worker.loading import model_in

SCORING = "Scoring every image"
_CHUNK = 32


def evaluate(attempt: Attempt) -> None:
    home, this_one = attempt.home, select(Evaluation).filter_by(job_id=attempt.job_id)
    with home.read() as session:
        evaluation = session.scalars(this_one).one()
        run = evaluation.run
        images, _ = evaluations.choose_images(
            home, session, run, evaluation.dataset, evaluation.split
        )
    samples = [image.sample(home) for image in images]

    model = model_in(home, service.bundle_of(home, run))
    model.inputs.prepare(samples, attempt.report)
    found = score(model, samples, Stage(attempt.report, SCORING, len(samples)))

    card = None if run.is_black_box else service.card_of(home, run)
    with attempt.finishing() as session:
        evaluations.store(home, session.scalars(this_one).one(), samples, found, card)


def score(model: Scorer | Classifier, samples: Sequence[Sample], stage: Stage) -> Scores | Floats:
    if isinstance(model, Scorer):
        return model.score(samples, stage)
    parts = []
    for chunk in itertools.batched(samples, _CHUNK, strict=False):
        parts.append(model.points([sample.image for sample in chunk]))
        stage.advance(len(chunk))
    return np.concatenate(parts)
