import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ml.augmentation import augment, flip
from ml.close_ups.teacher import black_box_points
from ml.device import sent
from ml.inputs import Inputs
from ml.prototypes.examples import ExampleDraws, Examples
from ml.prototypes.recipes import Recipe
from ml.prototypes.telltales import telltale_cells
from ml.samples import Sample
from ml.shuffling import Shuffle


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    labels: Tensor
    background: Tensor | None
    """(B, cells): the share of each cell outside the lesion. None where that is not known."""
    remembered: Examples | None
    forgotten: Examples | None
    teacher: Tensor | None = None
    """(B, K): the points to imitate."""


class TrainingBatches:
    def __init__(
        self,
        recipe: Recipe,
        inputs: Inputs,
        samples: Sequence[Sample],
        lesion_shares: Tensor | None,
    ) -> None:
        self._recipe, self._inputs, self._samples = recipe, inputs, samples
        self._grid = recipe.encoder.grid
        self.labels = torch.tensor([sample.label for sample in samples])
        self.lesion_shares = lesion_shares
        self._telltales = torch.zeros(len(samples), self._grid.cells, dtype=torch.bool)
        changes = recipe.augmentation
        if self.lesion_shares is not None and changes.swap_background and self._grid.window_side:
            self._telltales = telltale_cells(
                inputs, samples, self.lesion_shares, changes.telltale_score
            )
        self._shuffle = Shuffle(len(samples), recipe.batch_size, recipe.least_steps)
        losses = recipe.losses
        kept = [(each, box) for each in samples for box in each.kept]
        discarded = [(each, box) for each in samples for box in each.not_lesion]
        self._examples = (
            ExampleDraws(inputs, kept if losses.remembering_weight else []),
            ExampleDraws(inputs, discarded if losses.forgetting_weight else []),
        )

    def __len__(self) -> int:
        return len(self._shuffle)

    def epoch(self, random: torch.Generator) -> Iterator[Batch]:
        device = self._inputs.compute.device
        draw = self._features if self._recipe.encoder.frozen else self._pixels
        for rows in self._shuffle.epoch(random):
            inputs, lesion = draw(rows, random)
            background = None if lesion is None else sent((1 - lesion).nan_to_num(0), device)
            count = self._recipe.losses.examples_per_step
            remembered, forgotten = (each.draw(count, random) for each in self._examples)
            labels, teacher = sent(self.labels[rows], device), None
            if self._recipe.losses.distillation_weight:
                teacher = black_box_points(inputs, self._inputs.tuned, background)
            yield Batch(inputs, labels, background, remembered, forgotten, teacher)

    def _load(self, rows: Tensor, cells: list[int] | None = None) -> Tensor:
        images = [self._samples[row].image for row in rows.tolist()]
        return self._inputs.load(images, cells)

    def _pixels(self, rows: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor | None]:
        pixels, flips = augment(self._load(rows), self._recipe.augmentation, random)
        if self.lesion_shares is None:
            return pixels, None
        side = self._grid.side
        return pixels, flip(self.lesion_shares[rows].view(-1, side, side), flips).flatten(1)

    def _features(self, rows: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor | None]:
        changes = self._recipe.augmentation
        count = math.ceil(self._grid.cells * changes.cell_share)
        order = torch.rand(self._grid.cells, generator=random).argsort()
        cells = order[:count].sort().values.tolist()
        features = self._load(rows, cells)
        if self.lesion_shares is None:
            return features, None
        lesion = self.lesion_shares[rows][:, cells]
        if changes.swap_background:
            return _swap_skin(features, lesion, self._telltales[rows][:, cells], random)
        return features, lesion


def _swap_skin(
    features: Tensor, lesion: Tensor, telltales: Tensor, random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Give each image its neighbour's cells where both show skin, and any skin for `telltales`."""
    skin = lesion == 0
    if not skin.any():
        return features, lesion
    places = torch.arange(skin.numel()).view_as(skin)
    donors = torch.where(skin & skin.roll(1, 0), places.roll(1, 0), places)
    any_skin = places[skin][torch.randint(int(skin.sum()), places.shape, generator=random)]
    donors = sent(torch.where(telltales, any_skin, donors).flatten(), features.device)
    swapped = features.flatten(0, 1).index_select(0, donors).view_as(features)
    return swapped, lesion.masked_fill(telltales, 0)
