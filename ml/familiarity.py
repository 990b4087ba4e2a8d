"""Whether a picture is anything like the images that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import scipy

from ml.cards import FAMILIAR_FILE
from ml.images import read_square
from ml.inputs import Inputs
from ml.metrics import Floats
from ml.progress import Report
from ml.samples import File, Sample, a_few_of
from ml.settings import Encoder

ENCODER = Encoder("dinov2", frozen=True, size=224, windows=4, blocks=(5, 7, 12))
"""For every recipe: a backbone that was tuned on lesions sees a lesion in anything."""

_WIDTH = ENCODER.architecture.channels
# Only the middle windows are judged, since other cameras put a dark frame round them.
_MIDDLE = [5, 6, 9, 10]
_REMEMBERED, _FARTHEST = 200, 0.29
# A small or varied collection gets more room: this much more than most of its own images need.
_MOST, _ROOM = 0.95, 1.2
_DETAIL_IMAGES, _LEAST_DETAIL = 20, 0.2


@dataclass(frozen=True)
class Familiarity:
    looks: Floats
    """The windows of some training images."""
    farthest: float
    least_detail: float

    @classmethod
    def of(cls, inputs: Inputs, train: Sequence[Sample], report: Report) -> Self:
        """`inputs` are of `ENCODER`."""
        samples = a_few_of(train, _REMEMBERED)
        inputs.prepare(samples, report)
        looks = np.stack([_look(inputs, each.image) for each in samples])
        likeness = looks[:, _MIDDLE].reshape(-1, _WIDTH) @ looks.reshape(-1, _WIDTH).T
        by_image = likeness.reshape(len(looks), len(_MIDDLE), len(looks), -1).max(axis=3)
        own = 1 - np.sort(by_image)[..., -2].mean(axis=1)  # The nearest is the image itself.
        details = [_detail(each.image) for each in samples[:_DETAIL_IMAGES]]
        farthest = max(_FARTHEST, _ROOM * float(np.quantile(own, _MOST)))
        return cls(looks.reshape(-1, _WIDTH), farthest, _LEAST_DETAIL * float(np.median(details)))

    def knows(self, inputs: Inputs, image: File) -> bool:
        distance = 1 - (_look(inputs, image)[_MIDDLE] @ self.looks.T).max(axis=1).mean()
        return bool(distance <= self.farthest and _detail(image) >= self.least_detail)

    def save(self, bundle: Path) -> None:
        limits = np.array([self.farthest, self.least_detail])
        arrays: dict[str, Floats] = {"looks": self.looks.astype(np.float16), "limits": limits}
        safetensors.numpy.save_file(arrays, bundle / FAMILIAR_FILE)

    @classmethod
    def load(cls, bundle: Path) -> Self | None:
        """None for a model that was made where `ENCODER`'s weights could not be had."""
        if not (bundle / FAMILIAR_FILE).exists():
            return None
        arrays = safetensors.numpy.load_file(bundle / FAMILIAR_FILE)
        return cls(arrays["looks"].astype(np.float32), *arrays["limits"].tolist())


def _look(inputs: Inputs, image: File) -> Floats:
    """A unit vector for each window, from the last block."""
    across, within = ENCODER.windows, ENCODER.grid.side // ENCODER.windows
    cells = inputs.load([image])[0, :, -_WIDTH:].float().reshape(across, within, across, within, -1)
    means = cells.mean((1, 3)).flatten(0, 1)
    look: Floats = (means / means.norm(dim=1, keepdim=True)).cpu().numpy()
    return look


def _detail(image: File) -> float:
    """In grey levels, how much a slight blur would change."""
    grey = read_square(image.path, ENCODER.pixels).mean(-1)
    return float(np.abs(grey - scipy.ndimage.gaussian_filter(grey, 1)).mean())
