import hashlib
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
