"""The paper's four objectives on ResNet-18, from `ml` alone, for a GPU machine with no app."""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from ml import metrics, uncertainty
from ml.black_box.recipe import BLACK_BOX
from ml.black_box.training import train_classifier
from ml.cache import Cache
from ml.device import choose_compute
from ml.fit import Checkpoints
from ml.folders import samples_in
from ml.inputs import Inputs
from ml.presets import PRESETS
from ml.progress import Stage, silent
from ml.prototypes.bundle import save_bundle
from ml.prototypes.card import ModelCard
from ml.prototypes.explanation import total_points
from ml.prototypes.training import Training
from ml.samples import Sample

CLASSES = ["mel", "nv"]
KEPT_PER_CLASS = 25


@dataclass(frozen=True)
class Result:
    points: dict[str, np.ndarray]
    card: ModelCard | None = None


def train_one(
    objective: str, seed: int, train: list[Sample], sets: dict[str, list[Sample]], cache: Cache
) -> Result:
    inputs, val = Inputs(BLACK_BOX.encoder, choose_compute(), cache), sets["validation"]
    with tempfile.TemporaryDirectory() as folder:
        checkpoints = Checkpoints(Path(folder, "checkpoint"))
        if objective == "black box":
            box = train_classifier(
                BLACK_BOX, CLASSES, train, val, inputs, seed, silent, checkpoints
            )
            return Result(
                {name: box.points([s.image for s in each]) for name, each in sets.items()}
            )
        uses = {"mask_loss": objective == "L_M", "remembering": objective == "L_R"}
        recipe = PRESETS["paper"].recipe(None, **uses)
        model = Training(recipe, CLASSES, train, val, inputs, seed).run(silent, checkpoints)
        learnt, *scores = (
            model.scorer.score(each, Stage(silent, "", len(each)))
            for each in (train, *sets.values())
        )
        card = save_bundle(model, learnt, Path(folder, "bundle"))
    points = (total_points(card, each.similarity) for each in scores)
    return Result(dict(zip(sets, points, strict=True)), card)


def with_valid_set(train: list[Sample], cards: Sequence[ModelCard]) -> list[Sample]:
    """Keeping the prototypes that lie in the lesion, and then their nearest patches."""
    kept = {}
    for name in CLASSES:
        own = (
            each.matches for card in cards for each in card.prototypes if each.class_name == name
        )
        cells: dict[int, int] = {}
        for match in itertools.chain(*itertools.zip_longest(*own)):
            if match and match.in_lesion and len(cells) < KEPT_PER_CLASS:
                cells.setdefault(match.image_id, match.cell)
        kept |= {image: (cards[0].grid.box(cell),) for image, cell in cells.items()}
    return [replace(sample, kept=kept.get(sample.id, ())) for sample in train]


def show(name: str, samples: list[Sample], results: dict[str, list[Result]]) -> None:
    labels = np.array([sample.label for sample in samples])
    counts = uncertainty.resamples(np.array([sample.lesion for sample in samples]))
    baseline = None
    for objective, seeds in results.items():
        points = [each.points[name] for each in seeds]
        figures = [metrics.figures(labels, each, None, counts) for each in points]
        recalls = np.mean([metrics.recalls(labels, each, counts)[0] for each in points], axis=0)
        both = 100 * np.array([[each["balanced_accuracy"], each["auc"]] for each in figures])
        baseline = both.mean(0) if baseline is None else baseline
        print(f"{name}, {objective}: recalls {100 * recalls[0]:.1f} and {100 * recalls[1]:.1f}")
        for at, title in enumerate(("balanced accuracy", "AUC")):
            gain = uncertainty.estimate(both.mean(0)[at] - baseline[at])
            print(
                f"  {title} {both[:, at, 0].mean():.1f} ± {both[:, at, 0].std(ddof=1):.1f}, "
                f"less the black box {gain.value:+.1f} [{gain.low:+.1f}, {gain.high:+.1f}]"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="With ham10000/ and isic2017/.")
    parser.add_argument("--at-once", type=int, default=1, help="Runs that share the device.")
    chosen, seeds = parser.parse_args(), (0, 1, 2)
    train, val, test = (
        samples_in(chosen.data / "ham10000", split, CLASSES) for split in ("train", "val", "test")
    )
    external = samples_in(chosen.data / "isic2017", None, CLASSES)
    sets = {"validation": val, "test": test, "isic2017": external}

    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(chosen.at_once, get_context("spawn")) as pool,
    ):
        cache = Cache(Path(folder))
        pixels = Inputs(BLACK_BOX.encoder, choose_compute("cpu"), cache)
        pixels.prepare(train + val + test + external, silent)
        runs = {
            objective: [pool.submit(train_one, objective, s, train, sets, cache) for s in seeds]
            for objective in ("black box", "L_P", "L_M")
        }
        taught = with_valid_set(train, [run.result().card for run in runs["L_P"]])
        runs["L_R"] = [pool.submit(train_one, "L_R", s, taught, sets, cache) for s in seeds]
        results = {objective: [run.result() for run in each] for objective, each in runs.items()}

    for objective, each in results.items():
        inside = [sum(p.source.in_lesion for p in run.card.prototypes) for run in each if run.card]
        print(f"{objective}, prototypes in the lesion: {inside}")
    for name, samples in sets.items():
        show(name, samples, results)


if __name__ == "__main__":
    main()
