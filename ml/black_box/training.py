import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ml.augmentation import augment
from ml.black_box.classifier import Classifier, Network
from ml.black_box.recipe import BlackBoxRecipe
from ml.device import pieces_to_fit, sent
from ml.fit import Checkpoints, Group, Outcome, Phase, fit
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Report
from ml.samples import Sample
from ml.shuffling import Shuffle

_VALIDATION_CHUNK = 32


class _Piece(NamedTuple):
    inputs: Tensor
    labels: Tensor
    shares: Tensor
    """Of the whole batch's loss, by inverse class frequency."""


class _Batches:
    def __init__(self, recipe: BlackBoxRecipe, inputs: Inputs, samples: Sequence[Sample]) -> None:
        self._changes, self._inputs, self._samples = recipe.augmentation, inputs, samples
        self._shuffle = Shuffle(len(samples), recipe.batch_size)
        self._labels = torch.tensor([sample.label for sample in samples])
        self._weights = 1 / self._labels.bincount()[self._labels]

    def __len__(self) -> int:
        return len(self._shuffle)

    def epoch(self, random: torch.Generator) -> Iterator[list[_Piece]]:
        encoder, is_mixed = self._inputs.encoder, self._inputs.compute.dtype != torch.float32
        for rows in self._shuffle.epoch(random):
            inputs = self._inputs.load([self._samples[row].image for row in rows.tolist()])
            pieces = 1
            if not encoder.frozen:
                inputs, _ = augment(inputs, self._changes, random)
                pieces = pieces_to_fit(encoder, inputs, is_mixed=is_mixed)
            columns = inputs, self._labels[rows], self._weights[rows] / self._weights[rows].sum()
            split = (sent(each, inputs.device).tensor_split(pieces) for each in columns)
            yield [_Piece(*piece) for piece in zip(*split, strict=True)]


class _Objective(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, piece: _Piece) -> dict[str, Tensor]:
        points = self.network(piece.inputs)
        losses = nn.functional.cross_entropy(points, piece.labels, reduction="none")
        return {"cross_entropy": (losses * piece.shares).sum()}


def train_classifier(
    recipe: BlackBoxRecipe,
    classes: Sequence[str],
    train: Sequence[Sample],
    val: Sequence[Sample],
    inputs: Inputs,
    seed: int,
    report: Report,
    checkpoints: Checkpoints,
) -> Classifier:
    torch.manual_seed(seed)
    classifier = Classifier(Network(inputs, len(classes)), inputs)
    batches, descent = _Batches(recipe, inputs, train), recipe.main

    def validate(_epoch: int, _random: torch.Generator) -> Outcome:
        if not val:
            return Outcome({})
        points = classifier.points([sample.image for sample in val], _VALIDATION_CHUNK)
        metrics = measure(classes, np.array([sample.label for sample in val]), points)
        figures = {"balanced_accuracy": metrics.balanced_accuracy, "auc": metrics.auc}
        return Outcome(figures, merit=metrics.balanced_accuracy)

    phase = Phase(
        "Learning",
        descent.epochs,
        [Group(list(classifier.network.parameters()), descent.rate)],
        "constant",
        functools.partial(torch.optim.SGD, momentum=descent.momentum),
        validate,
        patience=descent.patience,
    )
    fit(
        _Objective(classifier.network),
        batches,
        [phase],
        compute=inputs.compute,
        seed=seed,
        report=report,
        checkpoints=checkpoints,
    )
    return classifier
