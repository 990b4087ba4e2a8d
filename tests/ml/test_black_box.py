from dataclasses import replace

import numpy as np

from ml.black_box.classifier import load_classifier, save_classifier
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
