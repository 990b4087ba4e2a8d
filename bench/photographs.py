"""Each feature on a few images of two rare classes: as they are, and at 24 megapixels."""

import argparse
import csv
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from bench import commands
from bench.commands import DATA, Installation
from ml.folders import samples_in
from ml.samples import a_few_of
from tests.running import Commands, Server

CLASSES, IMAGES = ["df", "vasc"], {"train": 24, "val": 6, "test": 6}
PICTURES = {
    "a thumbnail": "/datasets/1/images/{}/picture?small=true",
    "a patch": "/runs/1/images/{}/picture?cell=120&crop=true",
    "a patch in its image": "/runs/1/images/{}/picture?cell=120",
    "a mask": "/datasets/1/images/{}/mask",
}


def write_source(folder: Path, size: tuple[int, int]) -> None:
    rows = [("image", "label", "split")]
    for split, count in IMAGES.items():
        for sample in a_few_of(samples_in(DATA / "ham10000", split, CLASSES), count):
            Image.open(sample.image.path).resize(size).save(
                folder / f"{sample.name}.jpg", quality=95
            )
            mask = Image.open(sample.mask.path).convert("L").resize(size, Image.Resampling.NEAREST)
            mask.save(folder / f"{sample.name}_segmentation.png", compress_level=1)
            rows.append((sample.name, CLASSES[sample.label], split))
    with (folder / "labels.csv").open("w") as table:
        csv.writer(table).writerows(rows)


def timings(
    protoloupe: Installation, source: Path, backbones: list[str]
) -> Iterator[tuple[str, float]]:
    work = {
        "import": [source, "--name=rare"],
        "train": ["rare"],
        "explain": [1, min(source.glob("*.jpg"))],
        "review": [1, "--by-masks"],
        "report": [1, f"--out={protoloupe.home / 'report.html'}"],
        "discover": ["rare"],
        "export": ["rare", f"--out={protoloupe.home / 'rare.zip'}"],
        "bundle": ["export", 1, f"--out={protoloupe.home / 'model.zip'}"],
    }
    for command, arguments in work.items():
        yield command, protoloupe.run(command, *arguments).seconds
    for each in backbones:
        yield f"train, {each}", protoloupe.run("train", "rare", f"--backbone={each}").seconds
    with Server(Commands(protoloupe.home)) as server:
        time.sleep(5)  # Its workers are starting.
        for name, address in PICTURES.items():
            answers = [server.api.get(address.format(image)) for image in range(1, 6)]
            yield (
                name,
                sorted(each.raise_for_status().elapsed for each in answers)[2].total_seconds(),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", help="Train with these too, on the large ones.")
    others = parser.parse_args().backbones
    for size, backbones in (((600, 450), []), ((5657, 4243), others)):
        with tempfile.TemporaryDirectory() as source, commands.installation(None) as protoloupe:
            write_source(Path(source), size)
            for name, seconds in timings(protoloupe, Path(source), backbones):
                print(f"{size[0]} px, {name}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
