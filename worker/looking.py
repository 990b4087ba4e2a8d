import functools

from app.explanations import findings
from app.explanations.findings import Findings
from app.home import Home
from app.jobs.attempts import Attempt
from app.review import similar
from app.runs import service as runs
from app.runs import surveys
from ml.cache import Cache
from ml.device import choose_compute
from ml.inputs import Inputs
from ml.progress import Stage
from ml.prototypes.bundle import load_scorer
from ml.samples import File

_recent_scorers = functools.lru_cache(maxsize=6)(load_scorer)


def look(attempt: Attempt) -> None:
    home, bundle, files = attempt.home, attempt.payload["bundle"], attempt.payload["files"]
    compute = choose_compute(home.settings.device)
    stage = Stage(attempt.report, "Looking at the images", len(files))
    for digest, path in files.items():
        file = File(home.folder / path, digest)
        scorer = _recent_scorers(home.folder / bundle, compute, _cache_for(home, file))
        scores, maps = scorer.look_at([file])
        findings.put(home, bundle, digest, Findings(scores.similarity[0], scores.peak[0], maps[0]))
        stage.advance()
    with attempt.finishing():
        pass


def describe(attempt: Attempt) -> None:
    """How each cell of an image looks, in the terms of a run's survey."""
    home, ((digest, path),) = attempt.home, attempt.payload["files"].items()
    frozen = runs.load_inputs(home.folder / attempt.payload["bundle"])
    file, encoder = File(home.folder / path, digest), frozen.recipe.encoder.held_still
    inputs = Inputs(encoder, choose_compute(home.settings.device), _cache_for(home, file))
    survey = surveys.folder_of(home, frozen).survey()
    looks = inputs.load([file])[0].float().cpu().numpy() @ survey.axes - survey.origin
    home.cache.put(similar.looks_key(frozen, digest), looks.tobytes())
    with attempt.finishing():
        pass


def _cache_for(home: Home, file: File) -> Cache | None:
    """None for an upload, so that nothing of its pixels outlives it."""
    return home.cache if file.path == home.stored_file(file.digest) else None
