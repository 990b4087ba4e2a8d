import functools
import importlib

from app.explanations import findings
from app.explanations.findings import Findings
from app.jobs.attempts import Attempt
from ml.device import choose_compute
from ml.progress import Stage
from ml.prototypes.bundle import load_scorer
from ml.samples import File

# With no cache behind them, so that nothing of an upload's pixels outlives it.
_recent_scorers = functools.lru_cache(maxsize=4)(load_scorer)


def import_libraries() -> None:
    importlib.import_module("ml.backbones")


def look(attempt: Attempt) -> None:
    home, bundle, files = attempt.home, attempt.payload["bundle"], attempt.payload["files"]
    scorer = _recent_scorers(home.folder / bundle, choose_compute(home.settings.device))
    stage = Stage(attempt.report, "Looking at the images", len(files))
    for digest, path in files.items():
        scores, maps = scorer.look_at([File(home.folder / path, digest)])
        findings.put(home, bundle, digest, Findings(scores.similarity[0], scores.peak[0], maps[0]))
        stage.advance()
    with attempt.finishing():
        pass
