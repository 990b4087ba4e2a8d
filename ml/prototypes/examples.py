"""Kept or discarded patches, as a step of training takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ml.device import sent
from ml.grid import Box
from ml.inputs import Inputs
from ml.samples import Sample


@dataclass(frozen=True)
class Examples:
    """Inputs to the network, each with a cell of it and its image's class."""

    inputs: Tensor
    cells: Tensor
    labels: Tensor


class ExampleDraws:
    def __init__(self, inputs: Inputs, patches: Sequence[tuple[Sample, Box]]) -> None:
        self._inputs, self._images = inputs, [sample.image for sample, _ in patches]
        self._labels = torch.tensor([sample.label for sample, _ in patches])
        self._cells = torch.tensor([inputs.encoder.grid.cell_at(box) for _, box in patches])
        self._features = None
        if patches and inputs.encoder.frozen:
            places = zip(self._images, self._cells.tolist(), strict=True)
            self._features = torch.cat([inputs.load([image], [cell]) for image, cell in places])
            self._cells.zero_()

    def draw(self, count: int, random: torch.Generator) -> Examples | None:
        """A random few, which have the same expected loss as all of them."""
        if not self._images:
            return None
        drawn = torch.randperm(len(self._images), generator=random)[:count]
        device = self._inputs.compute.device
        if self._features is None:
            inputs = self._inputs.load([self._images[index] for index in drawn.tolist()])
        else:
            inputs = self._features[sent(drawn, device)]
        return Examples(inputs, sent(self._cells[drawn], device), sent(self._labels[drawn], device))
