import functools
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from app.explanations import findings
from app.explanations.findings import Findings
from app.home import Home
from app.jobs.attempts import Attempt
from app.review import similar
from app.runs import service as runs
from app.runs import surveys
from ml.black_box.classifier import Classifier
from ml.close_ups.inputs import CloseUpInputs
from ml.errors import InputError
from ml.familiarity import Familiarity
from ml.inputs import Inputs
from ml.progress import Stage
from ml.prototypes.recipes import Recipe
from ml.prototypes.scoring import Scorer
from ml.samples import File
from ml.segmentation.segmenter import Segmenter
from worker.loading import familiarity_inputs, inputs_for, load_segmenter, model_in

_recent_models = functools.lru_cache(maxsize=6)(model_in)


def look(attempt: Attempt) -> None:
    home, bundle, files = attempt.home, attempt.payload["bundle"], attempt.payload["files"]
    stage = Stage(attempt.report, "Looking at the images", len(files))
    for digest, path in files.items():
        file = File(home.folder / path, digest)
        # Nothing of an upload's pixels may outlive it in the cache.
        is_stored = findings.is_stored(home, file)
        model = _recent_models(home, home.folder / bundle, cached=is_stored)
        with model.inputs.holding(file):
            found = _find(model, file)
            if segmenter := _segmenter_for(home, model.inputs, is_stored=is_stored):
                found = replace(found, odds=next(segmenter.outlines([file])).odds)
            if not is_stored:
                found = _with_familiarity(home, home.folder / bundle, model.inputs, file, found)
        findings.put(home, bundle, file, found)
        stage.advance()
    with attempt.finishing():
        pass


def _find(model: Scorer | Classifier, file: File) -> Findings:
    if isinstance(model, Classifier):
        return Findings(points=model.points([file])[0].astype(float))
    scores, maps = model.look_at([file])
    return Findings(similarity=scores.similarity[0], peak=scores.peak[0], maps=maps[0])


def _with_familiarity(
    home: Home, bundle: Path, own: Inputs, file: File, found: Findings
) -> Findings:
    known, inputs = Familiarity.load(bundle), familiarity_inputs(home, own, cached=False)
    if known and inputs:
        return replace(found, familiar=np.array([known.knows(inputs, file)]))
    return found


def _segmenter_for(home: Home, inputs: Inputs, *, is_stored: bool) -> Segmenter | None:
    """An outline is shown for a new image, and for any that a model cuts out by it."""
    if isinstance(inputs, CloseUpInputs):
        return inputs.segmenter
    return None if is_stored else _segmenter(home)


@functools.cache
def _segmenter(home: Home) -> Segmenter | None:
    """None where its backbone cannot be had: a model from a weights file explains without it."""
    try:
        return load_segmenter(home, cached=False)
    except InputError:
        return None


def describe(attempt: Attempt) -> None:
    """How each cell of an image looks, in the terms of a run's survey."""
    home, ((digest, path),) = attempt.home, attempt.payload["files"].items()
    frozen = runs.load_inputs(home.folder / attempt.payload["bundle"])
    file, encoder = File(home.folder / path, digest), cast(Recipe, frozen.recipe).surveyed_by
    inputs = inputs_for(home, encoder, cached=findings.is_stored(home, file))
    survey = surveys.folder_of(home, frozen).survey()
    looks = inputs.load([file])[0].float().cpu().numpy() @ survey.axes - survey.origin
    home.cache.put(similar.looks_key(frozen, digest), looks.tobytes())
    with attempt.finishing():
        pass
