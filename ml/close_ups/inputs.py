"""Features from close-ups, laid back onto the cells of the whole image."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.close_ups.cutting import CloseUp, close_up
from ml.close_ups.settings import CloseUps
from ml.close_ups.tuning import tune
from ml.close_ups.viewer import Viewer
from ml.device import on_each_core
from ml.fit import Checkpoints
from ml.grid import Box
from ml.images import read_image
from ml.inputs import CACHE_VERSION, Inputs
from ml.progress import Report, Stage
from ml.prototypes.network import is_seen
from ml.samples import File, Sample
from ml.segmentation.segmenter import Segmenter
from ml.settings import OUTLINING

_HEAD = "outline."


class CloseUpInputs(Inputs):
    """A cell outside an image's automatic outline is blank: its features are all zero."""

    def __init__(self, plain: Inputs, settings: CloseUps, tuned: Mapping[str, Tensor]) -> None:
        super().__init__(plain.encoder, plain.compute, plain.cache, plain.weights)
        # A model keeps the head that outlines for it, so a later one cannot change its answers.
        head = {name.removeprefix(_HEAD): tuned[name] for name in tuned if name.startswith(_HEAD)}
        self.segmenter = Segmenter(Inputs(OUTLINING, plain.compute, plain.cache), head)
        head = {_HEAD + name: each for name, each in self.segmenter.tensors.items()}
        self.settings, self.tuned = settings, {**tuned, **head}
        self._cut_kind = (
            "close-up",
            _digest(head),
            str(plain.compute.dtype),
            plain.compute.device.type,
        )
        self._kind = self._kind, self._cut_kind, settings.size, settings.views, _digest(self.tuned)

    @functools.cached_property
    def _viewer(self) -> Viewer:
        viewer = Viewer(self, self.settings)
        state = viewer.state_dict().items()
        viewer.load_state_dict({name: self.tuned.get(name, each) for name, each in state})
        return viewer.eval().requires_grad_(False).to(self.compute.device)

    def load_backbone(self) -> None:
        self.segmenter.inputs.load_backbone()
        _ = self._viewer

    @contextlib.contextmanager
    def holding(self, image: File) -> Iterator[None]:
        with self.segmenter.inputs.holding(image), super().holding(image):
            yield

    def tuned_on(
        self, train: Sequence[Sample], seed: int, report: Report, checkpoints: Checkpoints | None
    ) -> "CloseUpInputs":
        """Cached, so that training again after a review takes only seconds."""
        if not self.settings.epochs:
            return self

        def make() -> bytes:
            self.segmenter.inputs.prepare(train, report)
            stage = Stage(report, "Cutting out each lesion", len(train))
            for _ in on_each_core(self.cut, [sample.image for sample in train]):
                stage.advance()
            viewer, compute = Viewer(self, self.settings), self.compute
            tuned = tune(
                viewer,
                self.settings,
                train,
                self.cut,
                compute=compute,
                seed=seed,
                report=report,
                checkpoints=checkpoints,
            )
            return safetensors.torch.save(tuned)

        lessons = [(sample.image.digest, sample.label) for sample in train]
        settings = replace(self.settings, views=1)
        key = CACHE_VERSION, "tuned", self.encoder, self._cut_kind, settings, seed, lessons
        content = self.cache.get_or_make(key, make) if self.cache else make()
        return CloseUpInputs(self, self.settings, safetensors.torch.load(content))

    def seen(self, samples: Sequence[Sample]) -> NDArray[np.bool_]:
        """(N, L): the cells that are not blank."""
        return np.stack([is_seen(self.load([each.image]))[0].cpu().numpy() for each in samples])

    def cut(self, image: File) -> CloseUp:
        def make(_: File) -> bytes:
            (outline,) = self.segmenter.outlines([image])
            return close_up(read_image(image.path), outline.odds).to_bytes()

        return CloseUp.from_bytes(self._cached(self._cut_kind, image, make))

    def _features(self, image: File) -> Tensor:
        cut, viewer, side = self.cut(image), self._viewer, self.encoder.grid.side
        with self.compute.autocast():
            tokens, features = viewer.look(torch.from_numpy(cut.pixels).to(self.compute.device))
        weights = cell_weights(cut.frame, side, viewer.side)[:, tokens.cpu()]
        weights *= torch.from_numpy(cut.cells_inside(side))[:, None]
        shares = nn.functional.normalize(weights, p=1, dim=1, eps=1e-30).to(features.device)
        return (shares @ features).to(self.compute.dtype)


def _digest(tensors: dict[str, Tensor]) -> str:
    # Short of a content hash's length, by which the cache finds what was made from an image.
    return hashlib.sha256(safetensors.torch.save(tensors)).hexdigest()[:32]


def cell_weights(frame: Box, cells: int, tokens: int) -> Tensor:
    """(cells², tokens²): how much each token of a close-up counts in each cell of its image.

    A tent as wide as the coarser of the two, so a large lesion's tokens are interpolated and a
    small one's averaged.
    """

    def along(start: float, end: float) -> Tensor:
        step = (end - start) / tokens
        gaps = (
            (torch.arange(cells)[:, None] + 0.5) / cells
            - start
            - (torch.arange(tokens) + 0.5) * step
        )
        # Never quite zero, so that a cell whose own tokens were left out takes the others.
        return (1 - gaps.abs() / max(step, 1 / cells)).clamp_min(1e-6)

    left, top, right, bottom = frame
    return torch.kron(along(top, bottom), along(left, right))
