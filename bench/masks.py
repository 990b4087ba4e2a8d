"""How good automatic masks are, and what the reference task loses with nothing else."""

import csv
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from bench import commands
from bench.commands import CLASSES, DATA, Installation
from ml.grid import IN_LESION_SHARE
from ml.images import mask_as_png, read_image, read_mask

type Pair = tuple[Image.Image, Image.Image]


def framed(image: Image.Image, mask: Image.Image) -> Pair:
    """As through a round lens that touches the top and bottom, or as wide as the lesion needs."""
    rows, columns = np.nonzero(mask)
    x, y = image.width / 2, image.height / 2
    radius = max(y, np.hypot(columns - x, rows - y).max() + 5)
    lens = Image.new("L", image.size)
    ImageDraw.Draw(lens).circle((x, y), radius, 255)
    lens = lens.filter(ImageFilter.GaussianBlur(4))
    return Image.composite(image, Image.new("RGB", image.size, (8, 6, 6)), lens), mask


def filling(image: Image.Image, mask: Image.Image) -> Pair:
    """Cut to the lesion, which then touches all four edges."""
    return image.crop(mask.getbbox()), mask.crop(mask.getbbox())


def changed_dice(
    protoloupe: Installation, change: Callable[[Image.Image, Image.Image], Pair]
) -> float:
    source, name = DATA / "isic2017", change.__name__
    with tempfile.TemporaryDirectory() as folder:
        for file in (source / "images").iterdir():
            mask_name = f"{file.stem}_segmentation.png"
            given = Image.fromarray(read_mask(source / "masks" / mask_name))
            image, mask = change(read_image(file), given)
            image.save(Path(folder, file.name), quality=95)
            Path(folder, mask_name).write_bytes(mask_as_png(np.asarray(mask)))
        protoloupe.run("import", folder, f"--name={name}", f"--labels={source / 'metadata.csv'}")
    return float(protoloupe.run("segment", name, "--check", "--no-learn").report["dice"])


def import_bare(protoloupe: Installation) -> None:
    source = DATA / "ham10000"
    with tempfile.TemporaryDirectory() as folder, (source / "metadata.csv").open() as table:
        for row in csv.DictReader(table):
            if row["dx"] in CLASSES.split(","):
                file = source / f"images/{row['image_id']}.jpg"
                Path(folder, file.name).symlink_to(file.resolve())
        protoloupe.run("import", folder, "--name=bare", f"--labels={source / 'metadata.csv'}")


def describe(protoloupe: Installation, run: int) -> dict[str, float]:
    """By the published masks, whichever the run had."""
    in_lesion = 0
    for each in protoloupe.run("prototypes", run).report:
        mask = read_mask(DATA / f"ham10000/masks/{Path(each['image']).stem}_segmentation.png")
        left, top, right, bottom = np.round(np.multiply(each["box"], mask.shape[::-1] * 2))
        in_lesion += mask[int(top) : int(bottom), int(left) : int(right)].mean() >= IN_LESION_SHARE
    test = protoloupe.run("evaluate", run, "ham10000", "--split=test").report
    return {
        "test AUC": test["auc"],
        "evidence outside": test["evidence_outside"],
        "prototypes in the lesion": int(in_lesion),
    }


def main() -> None:
    chosen = commands.options(__doc__).parse_args()
    with commands.installation(chosen.home) as protoloupe:
        for name in ("ham10000", "isic2017"):
            protoloupe.run("import", DATA / name, f"--name={name}")
            checked = protoloupe.run("segment", name, "--check", "--no-learn").report
            print(f"{name}: Dice {checked['dice']:.4f} on {checked['masks']} images", flush=True)
        for change in (framed, filling):
            print(f"isic2017, {change.__name__}: Dice {changed_dice(protoloupe, change):.4f}")

        import_bare(protoloupe)
        for name in ("ham10000", "bare"):
            options = commands.training_options(chosen)
            runs = [protoloupe.run("train", name, *options, f"--seed={s}") for s in chosen.seeds]
            figures = [describe(protoloupe, run.report["run"]) for run in runs]
            for figure in figures[0]:
                print(f"{name}, {figure}: {commands.over_seeds([e[figure] for e in figures])}")


if __name__ == "__main__":
    main()
