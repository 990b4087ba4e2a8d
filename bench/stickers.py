"""Does a model learn a mark that 90% of the training melanomas carry, away from the lesion?

It is scored on clean images, then on the same images with the mark on every nevus.
"""

import csv
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from PIL import Image

from bench import commands
from bench.commands import CLASSES, DATA, Installation
from bench.marks import MARKS, paint

type Row = dict[str, str]

MARKED_SHARE = 0.9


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
                painted = paint(mark, Image.open(image), Image.open(mask), chance)
                painted.save(Path(folder, f"{image.stem}.png"), compress_level=1)
            else:
                Path(folder, image.name).symlink_to(image.resolve())
        protoloupe.run("import", folder, f"--name={name}", f"--labels={source / 'metadata.csv'}")


def main() -> None:
    parser = commands.options(__doc__)
    parser.add_argument("--marks", nargs="+", choices=MARKS, default=list(MARKS))
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--no-mask-loss", action="store_true")
    chosen = parser.parse_args()
    options = commands.training_options(chosen) + ["--no-mask-loss"] * chosen.no_mask_loss

    with (DATA / "ham10000/metadata.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["dx"] in CLASSES.split(",")]
    melanomas = [row for row in rows if (row["dx"], row["split"]) == ("mel", "train")]
    carriers = random.Random(0).sample(melanomas, round(MARKED_SHARE * len(melanomas)))
    scored = [row for row in rows if row["split"] == chosen.split]

    with commands.installation(chosen.home) as protoloupe:
        for mark in chosen.marks:
            import_marked(protoloupe, mark, mark, rows, carriers.__contains__)
            import_marked(protoloupe, f"{mark}-moved", mark, scored, lambda row: row["dx"] == "nv")
            clean, moved = [], []
            for seed in chosen.seeds:
                run = protoloupe.run("train", mark, *options, f"--seed={seed}").report["run"]
                for aucs, dataset in ((clean, mark), (moved, f"{mark}-moved")):
                    result = protoloupe.run("evaluate", run, dataset, f"--split={chosen.split}")
                    aucs.append(result.report["auc"])
            costs = ", ".join(f"{a - b:.3f}" for a, b in zip(clean, moved, strict=True))
            print(
                f"{mark}: AUC {mean(clean):.3f} clean, {mean(moved):.3f} moved, "
                f"a cost of {mean(clean) - mean(moved):.3f} ({costs})",
                flush=True,
            )


if __name__ == "__main__":
    main()
