"""Tunes the backbone as a plain classifier of close-ups, before any prototype is learnt."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ml.augmentation import jitter_colours
from ml.close_ups.cutting import FILLED, CloseUp
from ml.close_ups.settings import CloseUps
from ml.close_ups.viewer import LEAST_SHOWN, Viewer
from ml.device import Compute, sent
from ml.fit import Checkpoints, Group, Outcome, Phase, adam, fit
from ml.progress import Report
from ml.samples import File, Sample
from ml.shuffling import Shuffle

BATCH_SIZE, WEIGHT_DECAY, LAST_LAYER_RATE, SMOOTHING, LONGEST_GRADIENT = 16, 0.05, 1e-3, 0.05, 1
# Shares of a close-up's half side.
_STRETCH = _SHIFT = 0.08
# Of the setting `colour`.
_TINT, _HUE = 0.5, 0.11


class _Batch(NamedTuple):
    close_ups: Tensor
    tokens: Tensor
    labels: Tensor


class _Batches:
    def __init__(
        self,
        viewer: Viewer,
        settings: CloseUps,
        samples: Sequence[Sample],
        cut: Callable[[File], CloseUp],
        device: torch.device,
    ) -> None:
        self._viewer, self._settings, self._samples = viewer, settings, samples
        self._cut, self._device = cut, device
        self._shuffle = Shuffle(len(samples), BATCH_SIZE, settings.least_steps)
        self._token_count = math.ceil(settings.token_share * FILLED * viewer.side**2)
        self.labels = torch.tensor([sample.label for sample in samples])

    def __len__(self) -> int:
        return len(self._shuffle)

    def epoch(self, random: torch.Generator) -> Iterator[_Batch]:
        for rows in self._shuffle.epoch(random):
            pixels = np.stack([self._cut(self._samples[row].image).pixels for row in rows.tolist()])
            close_ups = sent(torch.from_numpy(pixels), self._device).permute(0, 3, 1, 2).float()
            close_ups = moved(close_ups, self._viewer.pixels, self._settings.zoom, random)
            close_ups = recoloured(refocused(close_ups, random), self._settings.colour, random)
            is_shown = self._viewer.shown(close_ups) >= LEAST_SHOWN
            draws = is_shown + sent(torch.rand(is_shown.shape, generator=random), self._device)
            tokens = draws.topk(self._token_count).indices
            yield _Batch(close_ups, tokens, sent(self.labels[rows], self._device))


def moved(close_ups: Tensor, side: int, zoom: float, random: torch.Generator) -> Tensor:
    """Turn, mirror, scale and shift `close_ups` (B, 4, S, S), to (B, 4, side, side)."""
    count = len(close_ups)
    turn, scale, mirror, *pairs = torch.rand(7, count, generator=random) * 2 - 1
    stretch, shift = torch.stack(pairs, dim=1).split(2, dim=1)
    scales = (zoom * scale[:, None] + _STRETCH * stretch).exp()
    scales[:, 0] *= torch.where(mirror < 0, -1, 1)
    cos, sin = (math.pi * turn).cos(), (math.pi * turn).sin()
    matrix = torch.stack([cos, -sin, sin, cos], dim=1).view(count, 2, 2) * scales[:, None]
    matrix = sent(torch.cat([matrix, _SHIFT * shift[..., None]], dim=2), close_ups.device)
    sources = nn.functional.affine_grid(matrix, [count, 4, side, side], align_corners=False)
    return nn.functional.grid_sample(close_ups, sources, align_corners=False)


def refocused(close_ups: Tensor, random: torch.Generator) -> Tensor:
    """From sharpened to slightly blurred."""
    blur = torch.rand(len(close_ups), 1, 1, 1, generator=random) * 2 - 1
    blurred = nn.functional.avg_pool2d(close_ups, 3, 1, 1)
    return close_ups.lerp(blurred, sent(blur, close_ups.device))


def recoloured(close_ups: Tensor, strength: float, random: torch.Generator) -> Tensor:
    """As under another lamp and camera. What is blanked stays so."""
    colours, opacity = close_ups[:, :3], close_ups[:, 3:] / 255
    # Contrast turns on the mean colour, which the blank must not darken.
    mean = colours.sum((2, 3), keepdim=True) / opacity.sum((2, 3), keepdim=True).clamp_min(1)
    tint = 1 + _TINT * strength * (torch.rand(len(colours), 3, 1, 1, generator=random) * 2 - 1)
    filled = ((colours + (1 - opacity) * mean) * sent(tint, colours.device)).permute(0, 2, 3, 1)
    colours = jitter_colours(filled, strength, _HUE * strength, random).permute(0, 3, 1, 2)
    return torch.cat([colours * opacity, close_ups[:, 3:]], dim=1)


class _Objective(nn.Module):
    class_weights: Tensor

    def __init__(self, viewer: Viewer, labels: Tensor) -> None:
        super().__init__()
        self.viewer = viewer
        self.register_buffer("class_weights", 1 / labels.bincount())
        self.last_layer = nn.Linear(viewer.backbone.encoder.channels, len(self.class_weights))
        for parameter in self.last_layer.parameters():
            nn.init.zeros_(parameter)

    def forward(self, batch: _Batch) -> dict[str, Tensor]:
        points = self.last_layer(self.viewer(batch.close_ups, batch.tokens).mean(1)).float()
        loss = nn.functional.cross_entropy(
            points, batch.labels, self.class_weights, label_smoothing=SMOOTHING
        )
        return {"cross_entropy": loss}


def tune(
    viewer: Viewer,
    settings: CloseUps,
    samples: Sequence[Sample],
    cut: Callable[[File], CloseUp],
    *,
    compute: Compute,
    seed: int,
    report: Report,
    checkpoints: Checkpoints | None,
) -> dict[str, Tensor]:
    """The tensors of the viewer that have changed, and of its last layer, in half precision."""
    batches = _Batches(viewer, settings, samples, cut, compute.device)
    objective = _Objective(viewer, batches.labels)
    groups = [
        Group(list(objective.last_layer.parameters()), LAST_LAYER_RATE, WEIGHT_DECAY),
        Group(
            list(viewer.blocks[-settings.tuned_blocks :].parameters()), settings.rate, WEIGHT_DECAY
        ),
    ]
    phase = Phase(
        "Tuning the backbone",
        settings.epochs,
        groups,
        "one-cycle",
        adam(decoupled_decay=True),
        lambda *_: Outcome({}),
        longest_gradient=LONGEST_GRADIENT,
    )
    fit(
        objective,
        batches,
        [phase],
        compute=compute,
        seed=seed,
        report=report,
        checkpoints=checkpoints,
    )
    learnt = {id(parameter) for group in groups for parameter in group.parameters}
    return {
        name.removeprefix("viewer."): each.detach().half().cpu()
        for name, each in objective.named_parameters()
        if id(each) in learnt
    }
