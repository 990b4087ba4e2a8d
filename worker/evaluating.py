from sqlalchemy import select

from app.jobs.attempts import Attempt
from app.runs import evaluations, service
from app.runs.models import Evaluation
from ml.device import choose_compute
from ml.progress import Stage
from ml.prototypes.bundle import load_scorer


def evaluate(attempt: Attempt) -> None:
    home, this_one = attempt.home, select(Evaluation).filter_by(job_id=attempt.job_id)
    with home.read() as session:
        evaluation = session.scalars(this_one).one()
        run = evaluation.run
        images, _ = evaluations.choose_images(
            home, session, run, evaluation.dataset, evaluation.split
        )
    samples = [image.sample(home) for image in images]

    compute = choose_compute(home.settings.device)
    scorer = load_scorer(service.bundle_of(home, run), compute, home.cache)
    scorer.inputs.prepare(samples, attempt.report)
    scores = scorer.score(samples, Stage(attempt.report, "Scoring every image", len(samples)))

    with attempt.finishing() as session:
        evaluation = session.scalars(this_one).one()
        evaluations.store(home, evaluation, service.card_of(home, run), samples, scores)
