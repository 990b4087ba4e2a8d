"""From a run's recipe and folder to something that can look at images."""

from pathlib import Path

from app.home import Home
from app.runs import service as runs
from app.runs import weights
from ml.black_box.classifier import Classifier, load_classifier
from ml.black_box.recipe import BlackBoxRecipe
from ml.device import choose_compute
from ml.inputs import Inputs
from ml.prototypes.bundle import load_scorer
from ml.prototypes.scoring import Scorer
from ml.settings import Encoder


def inputs_for(home: Home, encoder: Encoder, *, cached: bool = True) -> Inputs:
    compute, file = choose_compute(home.settings.device), weights.file_of(home, encoder.weights)
    return Inputs(encoder, compute, home.cache if cached else None, file)


def model_in(home: Home, bundle: Path, *, cached: bool = True) -> Scorer | Classifier:
    recipe = runs.load_inputs(bundle).recipe
    load = load_classifier if isinstance(recipe, BlackBoxRecipe) else load_scorer
    return load(bundle, inputs_for(home, recipe.encoder, cached=cached))
