"""From a run's recipe and folder to something that can look at images."""

from pathlib import Path

from app.home import Home
from app.runs import service as runs
from app.runs import weights
from ml import familiarity
from ml.black_box.classifier import Classifier, load_classifier
from ml.black_box.recipe import BlackBoxRecipe
from ml.device import choose_compute
from ml.errors import InputError
from ml.inputs import Inputs
from ml.prototypes.bundle import load_scorer
from ml.prototypes.scoring import Scorer
from ml.segmentation.segmenter import Segmenter
from ml.settings import OUTLINING, Encoder
lazy from ml.backbones import hub_weights


def inputs_for(home: Home, encoder: Encoder, *, cached: bool = True) -> Inputs:
    compute, file = choose_compute(home.settings.device), weights.file_of(home, encoder.weights)
    return Inputs(encoder, compute, home.cache if cached else None, file)


def model_in(home: Home, bundle: Path, *, cached: bool = True) -> Scorer | Classifier:
    recipe = runs.load_inputs(bundle).recipe
    load = load_classifier if isinstance(recipe, BlackBoxRecipe) else load_scorer
    return load(bundle, inputs_for(home, recipe.encoder, cached=cached))


def familiarity_inputs(home: Home, own: Inputs, *, cached: bool = True) -> Inputs | None:
    """A model's `own` if they serve. None where the weights cannot be had."""
    if own.encoder == familiarity.ENCODER:
        return own
    return inputs_for(home, familiarity.ENCODER, cached=cached) if _has_dinov2() else None


def _has_dinov2() -> bool:
    try:
        return bool(hub_weights(OUTLINING.architecture))
    except InputError:
        return False


def require_outlines(what_needs: str, way_out: str) -> None:
    if not _has_dinov2():
        raise InputError(
            f"{what_needs} the hub's weights of DINOv2-S, which are not on this machine and "
            "could not be downloaded. Connect to the network once, copy the Hugging Face cache "
            f"from a machine that has them, or {way_out}."
        )


def load_segmenter(home: Home, *, cached: bool = True) -> Segmenter:
    require_outlines("Automatic masks need", "train without the mask loss")
    return Segmenter(inputs_for(home, OUTLINING, cached=cached))
