import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ml.inputs import Inputs
from ml.samples import Sample
from ml.spreading.survey import Survey

COMPONENTS = 32
_FITTED_IMAGES = 256
_FITTED_CELLS = 16_384
_CHUNK = 32
# Between plain components (0), where brightness drowns the rest, and whitened ones (1).
_WHITENING = 0.25


def survey_of(inputs: Inputs, samples: Sequence[Sample], scratch: Path | None = None) -> Survey:
    """Describe every cell by the features of `inputs`, whose backbone is frozen."""
    images = [sample.image for sample in samples]
    random = torch.Generator().manual_seed(0)
    some = inputs.load(images[:: max(1, len(images) // _FITTED_IMAGES)]).flatten(0, 1)
    some = some[torch.randperm(len(some), generator=random)[:_FITTED_CELLS]].float().cpu()

    spread, mean = torch.std_mean(some, dim=0)
    standard = (some - mean) / spread.clamp_min_(1e-3)
    variances, axes = torch.linalg.eigh(standard.T @ standard / len(standard))
    variances = variances.flip(0)[:COMPONENTS].clamp_min(1e-6)
    scales = variances ** (-_WHITENING / 2)
    scales /= (variances * scales**2).sum().sqrt()
    axes = (axes.flip(1)[:, :COMPONENTS] * scales / spread[:, None]).to(inputs.compute.dtype)
    origin = mean @ axes.float()

    axes_there = axes.to(inputs.compute.device)
    # On disk, the number of images does not matter.
    with tempfile.TemporaryFile(dir=scratch) as file:
        shape = len(images), inputs.encoder.grid.cells, len(origin)
        looks = np.memmap(file, np.float16, "w+", shape=shape)
    for start in range(0, len(images), _CHUNK):
        rows = slice(start, start + _CHUNK)
        looks[rows] = ((inputs.load(images[rows]) @ axes_there).cpu() - origin).half().numpy()
    return Survey(np.asarray(looks), axes.float().numpy(), origin.numpy())
