"""How fast imports are, how they grow, and how soon input past a limit is refused."""

import csv
import io
import itertools
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import openpyxl
from PIL import Image

from app.datasets.importing import limits
from bench.commands import DATA, installation

MEMORY_CAP = 2**30
COPIES = 10


def show(title: str, source: Path, cap: int | None = None) -> None:
    with installation(None) as protoloupe:
        result = protoloupe.run("import", source, "--name=timed", refused_within=cap)
    outcome = result.report if cap else f"{result.report['images']:,} images"
    print(f"{title}: {result.seconds:.1f} s, {result.peak_gb:.2f} GB. {outcome}", flush=True)


def ten_times(source: Path, folder: Path) -> None:
    """Every file differs in its last bytes, so each is stored. The pictures are near-duplicates."""
    with (source / "metadata.csv").open() as table:
        rows = list(csv.DictReader(table))
    lines = ["image_id,dx,lesion_id,age,sex"]
    for copy, row in itertools.product(range(COPIES), rows):
        name = f"{row['image_id']}_{copy}"
        for kind, ending in (("images", ".jpg"), ("masks", "_segmentation.png")):
            content = (source / kind / f"{row['image_id']}{ending}").read_bytes()
            (folder / f"{name}{ending}").write_bytes(content + bytes([copy]))
        lines.append(f"{name},{row['dx']},{row['lesion_id']}_{copy},{row['age']},{row['sex']}")
    (folder / "labels.csv").write_text("\n".join(lines))


def photographs(source: Path, folder: Path) -> None:
    """100 files of 24 megapixels, from five enlarged images with grain added."""
    (folder / "mel").mkdir()
    grain = Image.effect_noise((6000, 4000), 40).convert("RGB")
    for number, file in enumerate(sorted(source.glob("images/*"))[:5]):
        content = io.BytesIO()
        Image.blend(Image.open(file).resize(grain.size), grain, 0.1).save(
            content, "JPEG", quality=92
        )
        for copy in range(20):
            (folder / f"mel/{number}_{copy}.jpg").write_bytes(content.getvalue() + bytes([copy]))


def past_limits() -> Iterator[tuple[str, Callable[[Path], object]]]:
    def with_table(folder: Path, name: str) -> Path:
        Image.new("RGB", (9, 9)).save(folder / "a.png")
        return folder / name

    def workbook(folder: Path) -> None:
        book = openpyxl.Workbook()
        book.save(plain := io.BytesIO())
        rows = b"<sheetData>" + b"<row><c><v>1</v></c></row>" * (limits.MAX_ROWS + 2)
        with zipfile.ZipFile(with_table(folder, "t.xlsx"), "w", zipfile.ZIP_DEFLATED) as archive:
            for name in (source := zipfile.ZipFile(plain)).namelist():
                archive.writestr(name, source.read(name).replace(b"<sheetData>", rows))

    def many_entries(folder: Path) -> None:
        with zipfile.ZipFile(folder / "a.zip", "w") as archive:
            for number in range(limits.MAX_FILES + 1):
                archive.writestr(f"{number}.jpg", "")

    def huge_entry(folder: Path) -> None:
        with zipfile.ZipFile(folder / "a.zip", "w") as archive:
            archive.writestr("a.jpg", "")
            archive.infolist()[0].file_size = limits.MAX_UNPACKED_BYTES + 1

    def huge_file(folder: Path) -> None:
        (folder / "a.jpg").touch()
        os.truncate(folder / "a.jpg", 4 * 2**30)

    yield "pixels", lambda folder: Image.new("1", (10_000, 10_000)).save(folder / "a.png")
    yield "file size", huge_file
    yield "unpacked size", huge_entry
    yield "files in a zip", many_entries
    yield "rows", lambda f: with_table(f, "t.csv").write_text("a,mel\n" * (limits.MAX_ROWS + 2))
    yield "rows in a workbook", workbook


def main() -> None:
    source = DATA / "ham10000"
    for name, spoil in past_limits():
        with tempfile.TemporaryDirectory() as folder:
            spoil(Path(folder))
            show(name, Path(folder), MEMORY_CAP)
    show("HAM10000", source)
    for make in (ten_times, photographs):
        with tempfile.TemporaryDirectory() as folder:
            make(source, Path(folder))
            show(make.__name__, Path(folder))


if __name__ == "__main__":
    main()
