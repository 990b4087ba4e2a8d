"""From the head's map to a mask."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from ml.metrics import Floats
from ml.segmentation.doubts import dice

# Of the largest piece. A smaller one is another mole, or a speck.
_LEAST_PIECE = 0.3
_SURE = 4


@dataclass(frozen=True)
class Outline:
    odds: Floats
    """Log odds of lesion on a small square, with specks and holes gone."""
    uncertainty: float
    """The Dice that the head itself expects to lose."""

    def mask(self, size: tuple[int, int]) -> NDArray[np.bool_]:
        return mask_of(self.odds, size)

    def dice_with(self, given: NDArray[np.bool_]) -> float:
        rows, columns = given.shape
        return dice(self.mask((columns, rows)), given)


def mask_of(odds: Floats, size: tuple[int, int]) -> NDArray[np.bool_]:
    return np.asarray(Image.fromarray(odds).resize(size, Image.Resampling.BICUBIC)) > 0


def outline_of(odds: Floats) -> Outline:
    pieces, _ = scipy.ndimage.label(odds > 0)
    areas = np.bincount(pieces.ravel())
    areas[0] = 0
    lesion = scipy.ndimage.binary_fill_holes((areas > _LEAST_PIECE * areas.max())[pieces])
    chances = scipy.special.expit(odds)
    expected = 2 * chances[lesion].sum() / (chances.sum() + lesion.sum() + 1e-6)
    tidied = np.where(lesion == (odds > 0), odds, np.where(lesion, _SURE, -_SURE))
    return Outline(tidied.astype(np.float32), 1 - float(expected))
