from dataclasses import replace

import numpy as np
import torch

from ml import device
from ml.black_box import training
from ml.black_box.classifier import Network, load_classifier, save_classifier
from ml.black_box.recipe import BLACK_BOX, Descent
from ml.black_box.training import train_classifier
from ml.fit import Checkpoints
from ml.inputs import Inputs
from tests.ml.small import CLASSES, COMPUTE


def test_it_learns_stops_early_and_opens_again(samples, tmp_path):
    recipe = replace(
        BLACK_BOX,
        batch_size=10,
        encoder=replace(BLACK_BOX.encoder, size=64),
        main=Descent(epochs=60, rate=3e-3, momentum=0.9, patience=4),
    )
    inputs, epochs = Inputs(recipe.encoder, COMPUTE), []

    def report(phase, fraction, seconds_left=None, curves=()):
        epochs[:] = curves

    checkpoints = Checkpoints(tmp_path / "checkpoint")
    trained = train_classifier(recipe, CLASSES, samples, samples, inputs, 0, report, checkpoints)
    save_classifier(trained, recipe, CLASSES, tmp_path)

    merits = [each["balanced_accuracy"] for each in epochs]
    assert len(merits) == merits.index(max(merits)) + 1 + 4
    images = [sample.image for sample in samples]
    points = load_classifier(tmp_path, inputs).points(images)
    assert np.array_equal(points, trained.points(images))
    assert np.mean(points.argmax(1) == [sample.label for sample in samples]) > 0.9


def test_the_pieces_of_a_batch_add_up_to_its_weighted_cross_entropy(samples, monkeypatch):
    monkeypatch.setattr(device, "_TRAINING_BYTES", 8e6)
    recipe = replace(BLACK_BOX, encoder=replace(BLACK_BOX.encoder, size=64))
    inputs = Inputs(recipe.encoder, COMPUTE)
    objective = training._Objective(Network(inputs, 2).to(COMPUTE.device).eval())

    (pieces,) = training._Batches(recipe, inputs, samples[:13]).epoch(torch.Generator())

    pixels, labels, _ = map(torch.cat, zip(*pieces, strict=True))
    weights = torch.tensor([1 / 10, 1 / 3], device=labels.device)
    plain = torch.nn.functional.cross_entropy(objective.network(pixels), labels, weights)
    assert len(pieces) > 1
    torch.testing.assert_close(sum(objective(each)["cross_entropy"] for each in pieces), plain)
