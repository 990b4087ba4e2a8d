"""Calibration, and which pictures count as unfamiliar, on the reference task."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from bench import commands
from bench.commands import DATA, Installation
from ml import calibration
from ml.images import SUFFIXES, read_image

SIZE = (600, 450)
BLANKS = ("black", "white", "grey", "#e0b0a0", "#8a5a44")


def drawn(folder: Path) -> dict[str, list[Path]]:
    with (DATA / "ham10000/metadata.csv").open() as table:
        names = [row["image_id"] for row in csv.DictReader(table) if row["split"] == "test"]
    lesions = [read_image(DATA / f"ham10000/images/{name}.jpg") for name in names[:20]]
    chance = np.random.default_rng(1)
    noise = [chance.integers(256, size=(rows, rows, 3), dtype=np.uint8) for rows in (30, 224, 900)]
    kinds = {
        "blank": [Image.new("RGB", SIZE, colour) for colour in BLANKS],
        "noise": [Image.fromarray(each).convert(mode) for each in noise for mode in ("RGB", "L")],
        "badly blurred": [each.filter(ImageFilter.GaussianBlur(10)) for each in lesions],
    }
    for kind, images in kinds.items():
        for number, image in enumerate(images):
            image.save(folder / f"{kind} {number}.png")
    return {kind: sorted(folder.glob(f"{kind} *.png")) for kind in kinds}


def describe(protoloupe: Installation, run: int) -> dict[str, float]:
    protoloupe.run("evaluate", run, "isic2017")
    report = protoloupe.run("report", run, "--no-probes").report
    test, _, external = report["sets"]
    out = protoloupe.home / "comparison"
    protoloupe.run("compare", run, "--out", out)
    with (out / "predictions.csv").open(encoding="utf-8-sig") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == "test"]
    classes = report["run"]["summary"]["classes"]
    chances = np.array([[float(row[f"probability_{name}"]) for name in classes] for row in rows])
    labels = np.array([classes.index(row["label"]) for row in rows])
    bins = calibration.reliability(chances, labels, np.full(len(rows), 1 / len(rows)))
    return {
        "calibration error, test": test["calibration_error"],
        "the same, with every image weighted alike": calibration.calibration_error(bins),
        "calibration error, isic2017": external["calibration_error"],
        "distinct prototypes": len(report["alike"]),
    }


def main() -> None:
    parser = commands.options(__doc__)
    parser.add_argument("pictures", type=Path, nargs="*", help="Folders that show no lesion.")
    chosen = parser.parse_args()
    with commands.installation(chosen.home) as protoloupe:
        for name in ("ham10000", "isic2017"):
            protoloupe.run("import", DATA / name, f"--name={name}")
        options = commands.training_options(chosen)
        runs = [
            protoloupe.run("train", "ham10000", *options, f"--seed={seed}").report["run"]
            for seed in chosen.seeds
        ]
        figures = [describe(protoloupe, run) for run in runs]
        for name in figures[0]:
            print(f"{name}: {commands.over_seeds([each[name] for each in figures])}")

        kinds = drawn(protoloupe.home)
        for folder in (*chosen.pictures, DATA / "isic2017/images"):
            kinds[str(folder)] = sorted(f for f in folder.iterdir() if f.suffix.lower() in SUFFIXES)
        for kind, files in kinds.items():
            told = protoloupe.run("explain", runs[0], *files).report
            print(f"unfamiliar, {kind}: {sum(each['unfamiliar'] for each in told)} of {len(told)}")


if __name__ == "__main__":
    main()
