"""Does a model learn a mark that 90% of the training melanomas carry, away from the lesion?

It is scored on clean images, then on the same images with the mark on every nevus.
"""

import argparse
import csv
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from bench import commands
from bench.commands import CLASSES, DATA, Installation
from bench.marks import MARKS
from ml.images import read_image, read_mask
from ml.marks import MARKED_SHARE

type Row = dict[str, str]


def import_marked(
    protoloupe: Installation,
    name: str,
    mark: str,
    rows: list[Row],
    is_marked: Callable[[Row], bool],
) -> None:
    chance, source = random.Random(name), DATA / "ham10000"
    with tempfile.TemporaryDirectory() as folder:
        for row in rows:
            image = source / f"images/{row['image_id']}.jpg"
            mask = source / f"masks/{row['image_id']}_segmentation.png"
            Path(folder, mask.name).symlink_to(mask.resolve())
            if is_marked(row):
                # Lossless, so that a second compression is no cue of its own.
                painted = MARKS[mark].painted_on(read_image(image), read_mask(mask), chance)
                painted.save(Path(folder, f"{image.stem}.png"), compress_level=1)
            else:
                Path(folder, image.name).symlink_to(image.resolve())
        protoloupe.run("import", folder, f"--name={name}", f"--labels={source / 'metadata.csv'}")


def aucs(
    installation: Installation, mark: str, options: list[str], chosen: argparse.Namespace
) -> dict[str, list[float]]:
    """On clean images and with the mark moved, for each stage of supervision."""
    with installation.copy() as protoloupe:
        first = protoloupe.run("train", mark, *options).report["run"]
        runs = {"with masks": first}
        if chosen.review:
            runs = {"before review": first, "after": protoloupe.reviewed(first, mark, options)}
        return {
            stage: [
                protoloupe.run("evaluate", run, dataset, f"--split={chosen.split}").report["auc"]
                for dataset in (mark, f"{mark}-moved")
            ]
            for stage, run in runs.items()
        }


def main() -> None:
    parser = commands.options(__doc__)
    parser.add_argument("--marks", nargs="+", choices=MARKS, default=list(MARKS))
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--review", action="store_true", help="Two rounds, and no mask loss.")
    chosen = parser.parse_args()
    options = commands.training_options(chosen) + ["--no-mask-loss"] * chosen.review

    with (DATA / "ham10000/metadata.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["dx"] in CLASSES.split(",")]
    melanomas = [row for row in rows if (row["dx"], row["split"]) == ("mel", "train")]
    carriers = random.Random(0).sample(melanomas, round(MARKED_SHARE * len(melanomas)))
    scored = [row for row in rows if row["split"] == chosen.split]

    with commands.installation(chosen.home) as protoloupe:
        for mark in chosen.marks:
            import_marked(protoloupe, mark, mark, rows, carriers.__contains__)
            import_marked(protoloupe, f"{mark}-moved", mark, scored, lambda row: row["dx"] == "nv")
            results = [
                aucs(protoloupe, mark, [*options, f"--seed={seed}"], chosen)
                for seed in chosen.seeds
            ]
            for stage in results[0]:
                clean, moved = zip(*(each[stage] for each in results), strict=True)
                costs = ", ".join(f"{a - b:.3f}" for a, b in zip(clean, moved, strict=True))
                print(
                    f"{mark}, {stage}: AUC {mean(clean):.3f} clean, {mean(moved):.3f} moved, "
                    f"a cost of {mean(clean) - mean(moved):.3f} ({costs})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
