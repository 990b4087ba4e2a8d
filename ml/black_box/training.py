import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ml.augmentation import augment
from ml.black_box.classifier import Classifier, Network
from ml.black_box.recipe import BlackBoxRecipe
from ml.fit import Checkpoints, Group, Outcome, Phase, fit
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Report
from ml.samples import Sample
from ml.shuffling import Shuffle

_VALIDATION_CHUNK = 32


class _Batches:
    def __init__(self, recipe: BlackBoxRecipe, inputs: Inputs, samples: Sequence[Sample]) -> None:
        self._changes, self._inputs, self._samples = recipe.augmentation, inputs, samples
        self._shuffle = Shuffle(len(samples), recipe.batch_size)
        self.labels = torch.tensor([sample.label for sample in samples])

    def __len__(self) -> int:
        return len(self._shuffle)

    def epoch(self, random: torch.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        for rows in self._shuffle.epoch(random):
            inputs = self._inputs.load([self._samples[row].image for row in rows.tolist()])
            if not self._inputs.encoder.frozen:
                inputs, _ = augment(inputs, self._changes, random)
            yield inputs, self.labels[rows].to(inputs.device)


class _Objective(nn.Module):
    def __init__(self, network: Network, labels: Tensor) -> None:
        super().__init__()
        self.network, self.loss = network, nn.CrossEntropyLoss(1 / labels.bincount())

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        inputs, labels = batch
        return {"cross_entropy": self.loss(self.network(inputs), labels)}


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
        _Objective(classifier.network, batches.labels),
        batches,
        [phase],
        compute=inputs.compute,
        seed=seed,
        report=report,
        checkpoints=checkpoints,
    )
    return classifier
