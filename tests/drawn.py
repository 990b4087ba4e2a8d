"""Pictures that the tests draw for themselves."""

import csv
import io
import random
import struct
import zipfile
import zlib

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

SIZE = (120, 90)
COLOURS = {"mel": (50, 30, 45), "nv": (160, 100, 55), "bcc": (215, 90, 120)}


def lesion(class_name="mel", seed=0):
    """A speckled oval on speckled skin, and its mask."""
    chance = random.Random(f"{class_name}{seed}")
    x, y, radius = chance.randint(45, 75), chance.randint(38, 52), chance.randint(26, 34)
    mask = Image.new("L", SIZE)
    ImageDraw.Draw(mask).ellipse((x - radius, y - radius * 0.8, x + radius, y + radius * 0.8), 255)
    flat = Image.composite(
        Image.new("RGB", SIZE, COLOURS[class_name]), Image.new("RGB", SIZE, (225, 180, 160)), mask
    )
    noise = np.random.default_rng(chance.getrandbits(32)).normal(0, 8, (SIZE[1], SIZE[0], 3))
    return Image.fromarray((np.asarray(flat) + noise).clip(0, 255).astype(np.uint8)), mask


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def sixteen_bit_png(image):
    """Pillow cannot write one in colour."""
    rows = (np.asarray(image).astype(np.uint16) * 257).astype(">u2")
    buffer = io.BytesIO()
    buffer.write(b"\x89PNG\r\n\x1a\n")
    PngImagePlugin.putchunk(buffer, b"IHDR", struct.pack(">IIBBBBB", *image.size, 16, 2, 0, 0, 0))
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    PngImagePlugin.putchunk(buffer, b"IDAT", pixels)
    PngImagePlugin.putchunk(buffer, b"IEND")
    return buffer.getvalue()


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def collection(
    folder, classes=("mel", "nv"), counts=(("train", 12), ("val", 3), ("test", 4)), start=0
):
    """Images, masks and a table, with one lesion an image."""
    rows = [("image_id", "dx", "lesion_id", "split")]
    for class_name in classes:
        splits = [split for split, count in counts for _ in range(count)]
        for number, split in enumerate(splits, start):
            name = f"{class_name}_{number}"
            image, mask = lesion(class_name, number)
            save(image, folder / "images" / f"{name}.png")
            save(mask, folder / "masks" / f"{name}_segmentation.png")
            rows.append((name, class_name, f"lesion_{name}", split))
    with (folder / "metadata.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    return folder


def zipped(folder, target):
    with zipfile.ZipFile(target, "w") as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return target
