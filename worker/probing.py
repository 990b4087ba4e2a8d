import contextlib
from dataclasses import asdict

from sqlalchemy import select

from app.jobs.attempts import Attempt
from app.runs import service as runs
from app.trust import probings
from app.trust.models import Probing
from ml.errors import InputError
from ml.probing.probing import Prober
from worker.loading import load_segmenter, model_in


def probe(attempt: Attempt) -> None:
    home, this_one = attempt.home, select(Probing).filter_by(job_id=attempt.job_id)
    with home.read() as session:
        evaluation = session.scalars(this_one).one().evaluation
        run, samples = evaluation.run, probings.samples_for(home, session, evaluation)
    segmenter = None
    if not all(sample.mask for sample in samples):
        with contextlib.suppress(InputError):  # The other probes need no outline.
            segmenter = load_segmenter(home)
    attempt.folder.mkdir(parents=True, exist_ok=True)
    prober = Prober(
        model_in(home, runs.bundle_of(home, run), cached=False),
        None if run.is_black_box else runs.card_of(home, run),
        run.summary["classes"],
        scratch=attempt.folder,
    )
    found = prober.probe(samples, segmenter, attempt.report)
    with attempt.finishing() as session:
        session.scalars(this_one).one().outcome = asdict(found)
