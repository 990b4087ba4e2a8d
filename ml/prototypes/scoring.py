"""Running a network on images. Evaluations, uploads and projection all take this path."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ml.grid import IN_LESION_SHARE
from ml.inputs import Inputs
from ml.progress import Stage
from ml.prototypes import equations
from ml.prototypes.network import PrototypeNetwork
from ml.prototypes.pooling import FAR
from ml.prototypes.scores import Scores
from ml.samples import File, Sample

_CHUNK = 32


class Scorer:
    def __init__(self, network: PrototypeNetwork, inputs: Inputs, top_k: int) -> None:
        self.network, self.inputs, self._top_k = network, inputs, top_k

    @torch.no_grad()
    def embed(self, images: Sequence[File]) -> Tensor:
        """(B, L, D), each image as it would come out alone."""
        compute = self.inputs.compute
        # Rounding depends on the batch. Cached features were made alone already.
        at_once = len(images) if self.inputs.encoder.frozen else 1
        cells = []
        for part in self.inputs.load(images).split(at_once):
            with compute.autocast():
                features = self.network.backbone(part)
            cells.append(self.network.embed(features.float()))
        return torch.cat(cells)

    @torch.no_grad()
    def embed_roughly(self, samples: Sequence[Sample]) -> Iterator[Tensor]:
        """The same in chunks and in mixed precision, for what is never shown."""
        compute = self.inputs.compute
        for chunk in itertools.batched(samples, _CHUNK):
            inputs = self.inputs.load([sample.image for sample in chunk])
            with compute.autocast():
                cells = self.network.embed(self.network.backbone(inputs))
            yield cells

    @torch.no_grad()
    def pool_roughly(self, cells: Tensor) -> Tensor:
        """Pooled similarities (B, m) of `cells` (B, L, D)."""
        distances = equations.quick_distances(cells, self.network.prototypes)
        return equations.pooled_similarity(equations.nearest_cells(distances, self._top_k)[0])

    def score(self, samples: Sequence[Sample], stage: Stage) -> Scores:
        parts = []
        for chunk in itertools.batched(samples, _CHUNK):
            images = [sample.image for sample in chunk]
            parts.append(self.look_at(images, self.inputs.lesion_shares(chunk))[0])
            stage.advance(len(chunk))
        return Scores.joined(parts)

    @torch.no_grad()
    def look_at(
        self, images: Sequence[File], lesion_shares: Tensor | None = None
    ) -> tuple[Scores, np.ndarray]:
        """Scores, and whole activation maps (B, m, L). Masks only ever score the evidence."""
        distances = equations.exact_distances(self.embed(images), self.network.prototypes).cpu()
        if lesion_shares is None:
            lesion_shares = torch.full((len(images), distances.shape[2]), torch.nan)
        return scores_of(distances, lesion_shares, self._top_k)


def scores_of(distances: Tensor, lesion_shares: Tensor, top_k: int) -> tuple[Scores, np.ndarray]:
    nearest, cells = equations.nearest_cells(distances, top_k)
    maps, top = equations.similarity(distances), equations.similarity(nearest)
    shares = lesion_shares[:, None].expand_as(maps).gather(2, cells)
    is_outside = torch.where(shares.isnan(), shares, shares < IN_LESION_SHARE)
    scores = Scores(
        similarity=equations.pooled_similarity(nearest).numpy(),
        peak=distances.argmin(-1).int().numpy(),
        peak_similarity=top[..., 0].contiguous().numpy(),
        mean_similarity=maps.where(distances < FAR, torch.nan).nanmean(-1).numpy(),
        outside=((top * is_outside).sum(-1) / top.sum(-1)).numpy(),
    )
    return scores, maps.numpy()
