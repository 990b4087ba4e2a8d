"""AUC on the validation images, as they are and as if from other clinics, to choose settings by.

With close-ups, it also scores the black box that tuning leaves behind.
"""

import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter

from app.home import Home
from app.runs import service as runs
from app.settings import Settings
from bench import commands
from bench.commands import CLASSES, DATA
from ml.close_ups.teacher import black_box_points
from ml.folders import samples_in
from ml.metrics import measure
from ml.progress import Stage, silent
from ml.prototypes.explanation import total_points
from ml.samples import File, Sample
from ml.segmentation.clinics import elsewhere
from ml.segmentation.learning import pixels_and_masks
from worker.loading import model_in

BLURS = (0, 0, 1, 1.5)


def shifted(samples: list[Sample], folder: Path) -> list[Sample]:
    """With another colour, scale, sharpness and framing each."""
    random, changed = torch.Generator().manual_seed(0), []
    for sample, blur in zip(samples, itertools.cycle(BLURS)):
        pixels, _ = elsewhere(*pixels_and_masks([sample], 512), random)
        image = Image.fromarray(pixels[0].clamp(0, 255).byte().numpy()).resize((600, 450))
        file = folder / f"shifted {sample.name}.jpg"
        image.filter(ImageFilter.GaussianBlur(blur)).save(file, quality=90)
        changed.append(replace(sample, image=File.at(file), mask=None))
    return changed


def aucs(home: Home, run_id: int, sets: dict[str, list[Sample]]) -> dict[str, float]:
    with home.read() as session:
        run = runs.finished(session, run_id)
    scorer, card, found = model_in(home, runs.bundle_of(home, run)), runs.card_of(home, run), {}
    for name, samples in sets.items():
        inputs, labels = scorer.inputs, np.array([sample.label for sample in samples])
        inputs.prepare(samples, silent)
        similarity = scorer.score(samples, Stage(silent, "", len(samples))).similarity
        points = {"prototypes": total_points(card, similarity)}
        if card.recipe.close_ups and card.recipe.close_ups.epochs:
            features = inputs.load([sample.image for sample in samples])
            points["black box"] = black_box_points(features, inputs.tuned).cpu().numpy()
        for model, each in points.items():
            found[f"{name}, {model}"] = measure(card.classes, labels, each).auc
    return found


def main() -> None:
    parser = commands.options(__doc__)
    parser.add_argument("--final", action="store_true", help="The test and external sets too.")
    chosen, classes = parser.parse_args(), CLASSES.split(",")
    with commands.installation(chosen.home) as protoloupe:
        protoloupe.run("import", DATA / "ham10000", "--name=ham10000")
        sets = {"validation": samples_in(DATA / "ham10000", "val", classes)}
        sets["shifted"] = shifted(sets["validation"], protoloupe.home)
        if chosen.final:
            sets["test"] = samples_in(DATA / "ham10000", "test", classes)
            sets["isic2017"] = samples_in(DATA / "isic2017", None, classes)
        home, figures = Home.prepare(Settings(home=protoloupe.home)), defaultdict(list)
        for seed in chosen.seeds:
            options = *commands.training_options(chosen), f"--seed={seed}"
            run = protoloupe.run("train", "ham10000", *options).report["run"]
            for name, auc in aucs(home, run, sets).items():
                figures[name].append(auc)
    for name, values in figures.items():
        print(f"{name}: {commands.over_seeds(values)}")


if __name__ == "__main__":
    main()
