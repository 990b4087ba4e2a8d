from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.models import Split
from app.experiments import comparison
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.runs import evaluations
from app.runs.models import Evaluation, Run
from app.trust.models import Probing
from ml.errors import InputError
from ml.samples import Sample, a_few_of

PROBE_JOB = "probe"
MOST_IMAGES = 100


def held_out(session: Session, run: Run) -> list[Evaluation]:
    """With the one first that a report goes by: its own test images, if it has any."""
    found = comparison.held_out(session, run).values()
    return sorted(found, key=lambda each: (each.job_id, each.split) != (run.job_id, Split.TEST))


def latest(session: Session, evaluation: Evaluation) -> Probing | None:
    its = select(Probing).filter_by(evaluation_id=evaluation.id)
    return session.scalar(its.order_by(Probing.id.desc()).limit(1))


def request(session: Session, run: Run) -> Probing:
    """Queued unless it is made or under way."""
    if not (sets := held_out(session, run)):
        raise InputError(f"Run {run.id} has no unseen images to try. Evaluate it on a data set.")
    existing = latest(session, sets[0])
    if existing and (existing.job.unfinished or existing.job.state == State.DONE):
        return existing
    job = jobs.add(session, PROBE_JOB, {}, dataset_id=sets[0].dataset_id)
    session.add(probing := Probing(run_id=run.id, evaluation=sets[0], job=job))
    session.flush()
    return probing


def samples_for(home: Home, session: Session, evaluation: Evaluation) -> list[Sample]:
    """With the labels that they were evaluated by, and today's masks."""
    arrays = evaluations.arrays_of(home, evaluation)
    now = datasets.images_of(session, evaluation.dataset, excluded_too=True)
    images = {image.id: image for image in now}
    columns = (each.tolist() for each in (arrays.image_ids, arrays.labels, arrays.lesions))
    samples = [
        datasets.sample_of(home, images[image_id], label, lesion)
        for image_id, label, lesion in zip(*columns, strict=True)
    ]
    return a_few_of(samples, MOST_IMAGES)
