"""Times every kind of network from `ml` alone, on any device, with none of the app's libraries."""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.black_box.recipe import BLACK_BOX
from ml.black_box.training import train_classifier
from ml.cache import Cache
from ml.device import choose_compute
from ml.fit import Checkpoints
from ml.folders import samples_in
from ml.grid import IN_LESION_SHARE, Grid
from ml.images import read_mask
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Stage, silent
from ml.prototypes.bundle import save_bundle
from ml.prototypes.explanation import evidence_outside, total_points
from ml.prototypes.presets import PAPER, QUICK
from ml.prototypes.training import Training
from ml.samples import Sample
from ml.segmentation.segmenter import Segmenter
from ml.settings import OUTLINING
from ml.spreading.guess import Answers, Guess
from ml.spreading.questions import Pool, questions
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of

CLASSES = ["mel", "nv"]


def timed[Result](name: str, work: Callable[[], Result]) -> Result:
    started = time.perf_counter()
    result = work()
    print(f"{name}: {time.perf_counter() - started:.1f} s", flush=True)
    return result


def reviewed(
    train: Sequence[Sample], masks: np.ndarray, survey: Survey, grid: Grid
) -> list[Sample]:
    """With 50 of the guess's questions answered by the masks."""
    labels, samples, asked = np.array([sample.label for sample in train]), list(train), []
    pool = Pool.draw(survey, labels, np.zeros((len(train), 0), dtype=int), None, [0])
    for _ in range(50):
        row, cell = next(questions(Guess(survey, Answers.of(samples, grid)), pool, grid, asked))
        asked.append((row, cell))
        fields = ["kept"] if masks[row, cell] >= IN_LESION_SHARE else ["discarded", "not_lesion"]
        added = {name: (*getattr(samples[row], name), grid.box(cell)) for name in fields}
        samples[row] = replace(samples[row], **added)
    return samples


def time_outlines(val: Sequence[Sample], inputs: Inputs) -> None:
    segmenter = Segmenter(inputs)
    outlines = timed("outlines", lambda: list(segmenter.outlines([each.image for each in val])))
    masks = (read_mask(each.mask.path) for each in val if each.mask)
    print("Dice", np.mean([each.dice_with(next(masks)) for each in outlines]))


def time_the_paper(
    train: Sequence[Sample], val: Sequence[Sample], inputs: Inputs, checkpoints: Checkpoints
) -> None:
    timed("pixels", lambda: inputs.prepare([*train, *val], silent))
    labels = np.array([sample.label for sample in val])
    training = Training(PAPER, CLASSES, train, val, inputs, 0)
    model = timed("paper with the mask loss", lambda: training.run(silent, checkpoints))
    similarity = model.scorer.score(val, Stage(silent, "", len(val))).similarity
    print(measure(CLASSES, labels, similarity @ np.transpose(model.weights)))
    classifier = timed(
        "black box",
        lambda: train_classifier(BLACK_BOX, CLASSES, train, val, inputs, 0, silent, checkpoints),
    )
    print(measure(CLASSES, labels, classifier.points([sample.image for sample in val])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Laid out as ham10000 is.")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--paper", action="store_true", help="ResNet-18 too: slow on a CPU.")
    chosen = parser.parse_args()
    train, val = (samples_in(chosen.folder, split, CLASSES) for split in ("train", "val"))
    recipe = replace(QUICK, mask_loss=False)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compute, cache = choose_compute(chosen.device), Cache(folder / "cache")
        inputs = Inputs(recipe.encoder, compute, cache)
        timed("features", lambda: inputs.prepare(train + val, silent))
        inputs.hold(train + val)
        survey = timed("survey", lambda: survey_of(inputs, train))

        def train_and_score(samples: list[Sample]) -> None:
            training = Training(recipe, CLASSES, samples, val, inputs, 0, survey)
            model = training.run(silent, Checkpoints(folder / "checkpoint"))
            learnt, scores = (
                model.scorer.score(s, Stage(silent, "", len(s))) for s in (train, val)
            )
            card = save_bundle(model, learnt, folder / "bundle")
            outside = evidence_outside(card, scores.similarity, scores.outside)
            labels = np.array([sample.label for sample in val])
            print(measure(CLASSES, labels, total_points(card, scores.similarity), outside))

        timed("training and scoring", lambda: train_and_score(train))
        masks = inputs.lesion_shares(train).numpy()
        decided = reviewed(train, masks, survey, recipe.encoder.grid)
        timed("the same after a review", lambda: train_and_score(decided))
        time_outlines(val, Inputs(OUTLINING, compute))
        if chosen.paper:
            pixels = Inputs(PAPER.encoder, compute, cache)
            time_the_paper(train, val, pixels, Checkpoints(folder / "checkpoint"))


if __name__ == "__main__":
    main()
