"""Roughly how long a recipe takes on two CPU cores with bfloat16."""

from dataclasses import replace

from ml.black_box.recipe import BlackBoxRecipe
from ml.close_ups.cutting import FILLED
from ml.presets import AnyRecipe
from ml.settings import Encoder

WITHOUT_BFLOAT16 = 3.3
"""How many times as long it takes."""
_START_SECONDS = 4
# Of a pass that also takes the gradients.
_FORWARD_SHARE = 0.3
_SECONDS_AN_OUTLINE = 0.05
_SECONDS_A_FEATURE = 1.1e-9
# Early stopping ends a black box at about this multiple of its patience.
_PATIENCES = 2.5


def encoding_seconds(encoder: Encoder, images: int) -> float:
    """For one pass through the backbone."""
    area = (encoder.pixels / 224) ** 2
    return _FORWARD_SHARE * images * area * encoder.architecture.training_ms / 1000


def outlining_seconds(images: int) -> float:
    return images * _SECONDS_AN_OUTLINE


def close_up_seconds(recipe: AnyRecipe, training: int, images: int) -> float:
    """For tuning and the one pass after it, which runs with the same seed share."""
    if isinstance(recipe, BlackBoxRecipe) or not (close_ups := recipe.close_ups):
        return 0
    gradients = (
        (1 / _FORWARD_SHARE - 1) * close_ups.tuned_blocks / recipe.encoder.architecture.blocks
    )
    tuning = training * close_ups.epochs * close_ups.token_share * (1 + gradients)
    passes = FILLED * (tuning + images * close_ups.views)
    return encoding_seconds(replace(recipe.encoder, size=close_ups.size), round(passes))


def training_seconds(recipe: AnyRecipe, training: int, held_out: int) -> float:
    """Leaving out the one pass of a frozen backbone, which runs share."""
    encoder = recipe.encoder
    if isinstance(recipe, BlackBoxRecipe):
        whole, warming, projections = (
            min(recipe.main.epochs, _PATIENCES * recipe.main.patience),
            0,
            0,
        )
    else:
        whole, warming = recipe.main.epochs, recipe.warm_up.epochs
        projections = -(-recipe.main.epochs // (recipe.projection.every or recipe.main.epochs))
    if encoder.frozen:
        features = (whole + warming) * training * encoder.grid.cells * encoder.channels
        return _START_SECONDS + _SECONDS_A_FEATURE * features
    passes = training * (whole / _FORWARD_SHARE + warming + projections + 2)
    passes += held_out * ((whole + warming) / 2 + 2)
    return _START_SECONDS + encoding_seconds(encoder, round(passes))
