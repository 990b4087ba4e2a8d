"""Trains each backbone at its recipe's full batch size on real images, for time and memory."""

import argparse
import csv
import tempfile
from pathlib import Path

from bench import commands
from bench.commands import CLASSES, DATA, Installation

# Of each class, so that the training images make one whole batch of the black box.
IMAGES = {"train": 125, "val": 20, "test": 5}
RECIPES = {
    "quick": [],
    "paper": ["--set=warm_up.epochs=0", "--set=main.epochs=1"],
    "black-box": ["--set=main.epochs=1"],
}


def import_subset(protoloupe: Installation) -> None:
    source = DATA / "ham10000"
    with (source / "metadata.csv").open() as table:
        rows = list(csv.DictReader(table))
    with tempfile.TemporaryDirectory() as folder:
        for name in CLASSES.split(","):
            for split, count in IMAGES.items():
                for row in [r for r in rows if (r["dx"], r["split"]) == (name, split)][:count]:
                    for file in source.glob(f"*/{row['image_id']}[._]*"):
                        Path(folder, file.name).symlink_to(file.resolve())
        protoloupe.run("import", folder, "--name=subset", f"--labels={source / 'metadata.csv'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="+")
    backbones = parser.parse_args().backbones
    with commands.installation(None) as protoloupe:
        import_subset(protoloupe)
        for backbone in backbones:
            for recipe, changes in RECIPES.items():
                options = f"--backbone={backbone}", f"--recipe={recipe}", *changes
                run = protoloupe.run("train", "subset", *options)
                print(
                    f"{backbone}, {recipe}: {run.seconds:.0f} s, {run.peak_gb:.1f} GB, "
                    f"validation AUC {run.report['evaluations'][1]['auc']:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
