"""Times `ml` alone, on any device, with a round of review. It needs none of the app's libraries."""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.cache import Cache
from ml.device import choose_compute
from ml.fit import Checkpoints
from ml.grid import IN_LESION_SHARE, Grid
from ml.inputs import Inputs
from ml.metrics import measure
from ml.progress import Stage, silent
from ml.prototypes.bundle import save_bundle
from ml.prototypes.explanation import evidence_outside, total_points
from ml.prototypes.presets import PRESETS
from ml.prototypes.training import Training
from ml.samples import File, Sample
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


def samples_of(folder: Path, split: str) -> list[Sample]:
    with (folder / "metadata.csv").open() as table:
        rows = [r for r in csv.DictReader(table) if r["split"] == split and r["dx"] in CLASSES]
    lesions = {row["lesion_id"]: number for number, row in enumerate(rows)}
    return [
        Sample(
            number,
            row["image_id"],
            File.at(folder / f"images/{row['image_id']}.jpg"),
            File.at(folder / f"masks/{row['image_id']}_segmentation.png"),
            CLASSES.index(row["dx"]),
            lesions[row["lesion_id"]],
        )
        for number, row in enumerate(rows)
    ]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Laid out as ham10000 is.")
    parser.add_argument("--device", default="auto")
    chosen = parser.parse_args()
    train, val = (samples_of(chosen.folder, split) for split in ("train", "val"))
    recipe = PRESETS["quick"].recipe(None, mask_loss=False, remembering=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = Inputs(recipe.encoder, choose_compute(chosen.device), Cache(folder / "cache"))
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


if __name__ == "__main__":
    main()
