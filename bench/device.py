"""Times every kind of network from `ml` alone, on any device, with none of the app's libraries."""

import argparse
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from bench.stopwatch import Stopwatch
from ml.black_box.recipe import BLACK_BOX
from ml.black_box.training import train_classifier
from ml.cache import Cache
from ml.close_ups.inputs import CloseUpInputs
from ml.device import choose_compute
from ml.fit import Checkpoints
from ml.folders import samples_in
from ml.grid import IN_LESION_SHARE, Grid
from ml.images import read_mask
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Stage, silent
from ml.prototypes.bundle import Model, save_bundle
from ml.prototypes.explanation import evidence_outside, total_points
from ml.prototypes.presets import BEST, PAPER, QUICK
from ml.prototypes.training import Training
from ml.samples import Sample
from ml.segmentation.segmenter import Segmenter
from ml.settings import OUTLINING
from ml.spreading.guess import Answers, Guess
from ml.spreading.questions import Pool, questions
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of

CLASSES = ["mel", "nv"]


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


def time_outlines(timed: Stopwatch, val: Sequence[Sample], inputs: Inputs) -> None:
    segmenter = Segmenter(inputs)
    outlines = timed("outlines", lambda: list(segmenter.outlines([each.image for each in val])))
    masks = (read_mask(each.mask.path) for each in val if each.mask)
    print("Dice", np.mean([each.dice_with(next(masks)) for each in outlines]))


def show_validation(model: Model, val: Sequence[Sample]) -> None:
    similarity = model.scorer.score(val, Stage(silent, "", len(val))).similarity
    labels = np.array([sample.label for sample in val])
    print(measure(CLASSES, labels, similarity @ np.transpose(model.weights)))


def time_the_best(
    timed: Stopwatch, train: list[Sample], val: list[Sample], plain: Inputs, saves: Checkpoints
) -> None:
    def work() -> Model:
        inputs = CloseUpInputs(plain, BEST.close_ups, {}).tuned_on(train, 0, silent, None)
        inputs.prepare(train + val, silent)
        inputs.hold(train + val)
        return Training(BEST, CLASSES, train, val, inputs, 0).run(silent, saves)

    show_validation(timed("best", work), val)


def time_the_paper(
    timed: Stopwatch, train: list[Sample], val: list[Sample], inputs: Inputs, saves: Checkpoints
) -> None:
    def work(*, compiled: bool) -> Model:
        training = Training(PAPER, CLASSES, train, val, inputs, 0)
        if compiled:
            training.objective.network.backbone.compile()
        return training.run(silent, saves)

    timed("pixels", lambda: inputs.prepare(train + val, silent))
    inputs.hold(train + val)
    show_validation(timed("paper with the mask loss", lambda: work(compiled=False)), val)
    if inputs.compute.device.type == "cuda":
        show_validation(timed("the same under torch.compile", lambda: work(compiled=True)), val)
    labels = np.array([sample.label for sample in val])
    classifier = timed(
        "black box",
        lambda: train_classifier(BLACK_BOX, CLASSES, train, val, inputs, 0, silent, saves),
    )
    print(measure(CLASSES, labels, classifier.points([sample.image for sample in val])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Laid out as ham10000 is.")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--all", action="store_true", help="Every recipe: slow on a CPU.")
    parser.add_argument("--float32", action="store_true", help="Even where there is bfloat16.")
    chosen = parser.parse_args()
    train, val = (samples_in(chosen.folder, split, CLASSES) for split in ("train", "val"))
    recipe = replace(QUICK, mask_loss=False)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compute, cache = choose_compute(chosen.device), Cache(folder / "cache")
        compute = replace(compute, dtype=torch.float32) if chosen.float32 else compute
        inputs, timed = (
            Inputs(recipe.encoder, compute, cache),
            Stopwatch(compute.device, len(train)),
        )
        saves = Checkpoints(folder / "checkpoint")
        timed("features", lambda: inputs.prepare(train + val, silent))
        inputs.hold(train + val)
        survey = timed("survey", lambda: survey_of(inputs, train))

        def train_and_score(samples: list[Sample]) -> None:
            training = Training(recipe, CLASSES, samples, val, inputs, 0, survey)
            model = training.run(silent, saves)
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
        time_outlines(timed, val, Inputs(OUTLINING, compute))
        if chosen.all:
            time_the_best(timed, train, val, Inputs(BEST.encoder, compute, cache), saves)
            time_the_paper(timed, train, val, Inputs(PAPER.encoder, compute, cache), saves)


if __name__ == "__main__":
    main()
