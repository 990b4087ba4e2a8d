import hashlib
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ml.grid import Box


@dataclass(frozen=True)
class File:
    path: Path
    digest: str
    """A hash of the content, which caches go by."""

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, hashlib.sha256(path.read_bytes()).hexdigest())


@dataclass(frozen=True)
class Sample:
    id: int
    name: str
    image: File
    mask: File | None
    label: int
    lesion: int
    """Equal for images of one lesion."""
    kept: tuple[Box, ...] = ()
    discarded: tuple[Box, ...] = ()
    """For any reason. None of them may become a prototype."""
    not_lesion: tuple[Box, ...] = ()
    """Those of the discarded that the model should learn to ignore."""


def a_few_of(samples: Sequence[Sample], most: int) -> list[Sample]:
    """Always the same ones: each of another lesion, and the classes in turn."""
    one_each = {sample.lesion: sample for sample in samples}.values()
    by_class = defaultdict(list)
    for sample in sorted(one_each, key=lambda each: each.image.digest):
        by_class[sample.label].append(sample)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*by_class.values()))
    return list(itertools.islice(filter(None, turns), most))
