import pytest

from ml.cache import Cache
from ml.close_ups.inputs import CloseUpInputs
from ml.fit import Checkpoints
from ml.inputs import Inputs
from ml.progress import silent
from ml.prototypes.training import Training
from ml.samples import File, Sample
from tests.ml.small import CLASSES, COMPUTE


@pytest.fixture(scope="session")
def samples(collection):
    """Ten images of five lesions for each class."""
    return [
        Sample(
            id=100 * label + number,
            name=f"{name}_{number}",
            image=File.at(collection / f"images/{name}_{number}.png"),
            mask=File.at(collection / f"masks/{name}_{number}_segmentation.png"),
            label=label,
            lesion=100 * label + number // 2,
        )
        for label, name in enumerate(CLASSES)
        for number in range(10)
    ]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def train(cache, tmp_path):
    def run(recipe, samples, report=silent, resume_from=None, val=(), survey=None, classes=CLASSES):
        inputs = Inputs(recipe.encoder, COMPUTE, cache)
        if recipe.close_ups:
            inputs = CloseUpInputs(inputs, recipe.close_ups, {}).tuned_on(samples, 3, silent, None)
        inputs.hold(samples[::2])
        training = Training(recipe, classes, samples, val, inputs, 3, survey)
        return training.run(report, Checkpoints(tmp_path / "checkpoint", resume_from))

    return run
