"""Finds files by the names that tables give them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from app.datasets.importing.sources import SourceFile
from app.datasets.splits import are_in_other_splits
from ml.images import SUFFIXES

# A spreadsheet turns 007 into 7 or 7.0, and ISIC 2019 marks the images that it scaled down.
_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")
_SCALED = "_downsampled"


class ImageIndex:
    """With or without folder and extension, in any letter case."""

    def __init__(self, images: Iterable[SourceFile]) -> None:
        self._exactly: defaultdict[str, list[SourceFile]] = defaultdict(list)
        self._loosely: defaultdict[str, list[SourceFile]] = defaultdict(list)
        for image in images:
            stem = image.path.stem.casefold()
            self._exactly[stem].append(image)
            self._loosely[_loose(stem)].append(image)

    def with_stem(self, stem: str) -> list[SourceFile]:
        stem = stem.casefold()
        return self._exactly.get(stem) or self._loosely.get(_loose(stem), [])

    def find(self, written: str) -> list[SourceFile]:
        path = unicodedata.normalize("NFC", written).replace("\\", "/")
        name = path.rpartition("/")[2]
        stem, dot, extension = name.rpartition(".")
        has_extension = dot + extension.casefold() in SUFFIXES
        found = self.with_stem(stem if has_extension else name)
        *folders, _ = parts = path.split("/")
        if folders:
            found = [e for e in found if not are_in_other_splits(folders[-3:], e.path.parts[:-1])]
        if len(found) < 2:
            return found
        wanted = parts[::-1]

        def likeness(image: SourceFile) -> tuple[int, int]:
            """How many names agree, from the file's own upwards, and how many exactly."""
            own = [image.path.name if has_extension else image.path.stem, *image.path.parts[-2::-1]]
            alike = exactly = 0
            for ours, theirs in zip(own, wanted, strict=False):
                if ours.casefold() != theirs.casefold():
                    break
                alike, exactly = alike + 1, exactly + (ours == theirs)
            return alike, exactly

        best = max(map(likeness, found))
        return [image for image in found if likeness(image) == best]


def _loose(stem: str) -> str:
    number = _NUMBER.fullmatch(stem)
    return number[1] if number else stem.removesuffix(_SCALED)
