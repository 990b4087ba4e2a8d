"""How far a figure could be from what other lesions would give: a bootstrap over lesions."""

from dataclasses import dataclass

import numpy as np

from ml.metrics import Floats, Integers

RESAMPLES = 1000
COVERAGE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def could_be_zero(self) -> bool:
        return self.low <= 0 <= self.high


def resamples(lesions: Integers) -> Floats:
    """(1 + RESAMPLES, N): how often each image counts. The first row is the images as they are."""
    distinct, lesion_of_image = np.unique(lesions, return_inverse=True)
    chances = np.full(len(distinct), 1 / len(distinct))
    drawn = np.random.default_rng(0).multinomial(len(distinct), chances, RESAMPLES)
    return np.vstack([np.ones(len(distinct)), drawn])[:, lesion_of_image]


def estimate(values: Floats) -> Estimate | None:
    """From a figure's value in each row of `resamples`. None if the images cannot give it."""
    if np.isnan(values[0]):
        return None
    low, high = np.nanquantile(values, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return Estimate(float(values[0]), float(low), float(high))
