"""Whether a picture is anything like the images that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import scipy

from ml.cards import FAMILIAR_FILE
from ml.images import glance_at, square_pixels
from ml.inputs import Inputs
from ml.metrics import Floats
from ml.progress import Report
from ml.samples import File, Sample, a_few_of
from ml.settings import Encoder

ENCODER = Encoder("dinov2", frozen=True, size=224, windows=4, blocks=(5, 7, 12))
"""For every recipe: a backbone that was tuned on lesions sees a lesion in anything."""

_REMEMBERED, _NEIGHBOURS = 300, 3
_FARTHEST = 0.22
# A collection that is varied in itself gets more room: what this share of its images need.
_USUAL = 0.95
_DETAIL_IMAGES, _LEAST_DETAIL = 20, 0.2


@dataclass(frozen=True)
class Familiarity:
    looks: Floats
    """Unit vectors (n, C) of some training images."""
    farthest: float
    least_detail: float

    @classmethod
    def of(cls, inputs: Inputs, train: Sequence[Sample], report: Report) -> Self:
        """`inputs` are of `ENCODER`."""
        samples = a_few_of(train, _REMEMBERED)
        inputs.prepare(samples, report)
        looks = np.stack([_look(inputs, each.image) for each in samples])
        # An image is its own nearest.
        own = np.sort(1 - looks @ looks.T)[:, 1 : 1 + _NEIGHBOURS].mean(axis=1)
        details = [_detail(each.image) for each in samples[:_DETAIL_IMAGES]]
        farthest = max(_FARTHEST, float(np.quantile(own, _USUAL)))
        return cls(looks.astype(np.float16), farthest, _LEAST_DETAIL * float(np.median(details)))

    def knows(self, inputs: Inputs, image: File) -> bool:
        distance = np.sort(1 - self.looks @ _look(inputs, image))[:_NEIGHBOURS].mean()
        return bool(distance <= self.farthest and _detail(image) >= self.least_detail)

    def save(self, bundle: Path) -> None:
        limits = np.array([self.farthest, self.least_detail])
        safetensors.numpy.save_file({"looks": self.looks, "limits": limits}, bundle / FAMILIAR_FILE)

    @classmethod
    def load(cls, bundle: Path) -> Self | None:
        """None for a model that was made where `ENCODER`'s weights could not be had."""
        if not (bundle / FAMILIAR_FILE).exists():
            return None
        arrays = safetensors.numpy.load_file(bundle / FAMILIAR_FILE)
        return cls(arrays["looks"].astype(np.float32), *arrays["limits"].tolist())


def _look(inputs: Inputs, image: File) -> Floats:
    mean = inputs.load([image])[0].float().mean(0)
    look: Floats = (mean / mean.norm()).cpu().numpy()
    return look


def _detail(image: File) -> float:
    """In grey levels, how much a slight blur would change."""
    side = ENCODER.pixels
    grey = square_pixels(glance_at(image.path, 2 * side).image, side).mean(-1)
    return float(np.abs(grey - scipy.ndimage.gaussian_filter(grey, 1)).mean())
