"""Teaching the head from masks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ml.augmentation import flip
from ml.device import Compute, sent
from ml.fit import Group, Outcome, Phase, adam, fit
from ml.images import lesion_shares, read_mask, read_square
from ml.inputs import Inputs
from ml.progress import Report
from ml.samples import Sample
from ml.segmentation.head import SIDE, Head
from ml.settings import OUTLINING
from ml.shuffling import Shuffle

BATCH_SIZE, WEIGHT_DECAY = 16, 0.05


@dataclass(frozen=True)
class Views:
    """Images as the head learns from them."""

    features: Tensor
    pixels: Tensor
    lesion: Tensor
    """(N, SIDE, SIDE): the share of each pixel."""

    def __len__(self) -> int:
        return len(Shuffle(len(self.lesion), BATCH_SIZE))

    def epoch(self, random: torch.Generator) -> Iterator["Views"]:
        for drawn in Shuffle(len(self.lesion), BATCH_SIZE).epoch(random):
            rows = sent(drawn, self.lesion.device)
            flips = torch.rand(len(rows), 2, generator=random) < 0.5
            cells = self.features[rows].unflatten(1, (OUTLINING.grid.side, -1))
            pixels, lesion = flip(self.pixels[rows], flips), flip(self.lesion[rows], flips)
            yield Views(flip(cells, flips).flatten(1, 2), pixels, lesion)


def pixels_and_masks(samples: Sequence[Sample], side: int) -> tuple[Tensor, Tensor]:
    pixels = [read_square(sample.image.path, side) for sample in samples]
    shares = [lesion_shares(read_mask(each.mask.path), side) for each in samples if each.mask]
    masks = torch.from_numpy(np.stack(shares)).view(len(samples), side, side)
    return torch.from_numpy(np.stack(pixels)), masks


def views_of(inputs: Inputs, samples: Sequence[Sample]) -> Views:
    features = inputs.load([sample.image for sample in samples])
    return Views(features, *(each.to(features.device) for each in pixels_and_masks(samples, SIDE)))


def soft_dice(chances: Tensor, lesion: Tensor) -> Tensor:
    """For each of two stacks of maps (B, H, W)."""
    return (2 * (chances * lesion).sum((1, 2)) + 1) / ((chances + lesion).sum((1, 2)) + 1)


class _Objective(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: Views) -> dict[str, Tensor]:
        odds = self.head(batch.features, batch.pixels)
        return {
            "cross_entropy": nn.functional.binary_cross_entropy_with_logits(odds, batch.lesion),
            "dice": 1 - soft_dice(odds.sigmoid(), batch.lesion).mean(),
        }


def teach(
    head: Head,
    views: Views,
    epochs: int,
    rate: float,
    compute: Compute,
    report: Report,
    after_epoch: Callable[[int, torch.Generator], Outcome] = lambda *_: Outcome({}),
) -> None:
    groups = [Group(list(head.parameters()), rate, WEIGHT_DECAY)]
    optimizer = adam(decoupled_decay=True)
    phase = Phase("Learning from the masks", epochs, groups, "one-cycle", optimizer, after_epoch)
    fit(_Objective(head), views, [phase], compute=compute, seed=0, report=report, checkpoints=None)
