"""What a run finds in one image. A worker makes it, and the cache keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from app.home import Home
from app.jobs.asking import ask
from app.jobs.broker import Broker
from app.runs.models import Run
from ml.metrics import Floats, Integers
from ml.samples import File

LOOK_JOB = "look"


def _nothing() -> Any:
    return np.zeros(0)


@dataclass(frozen=True)
class Findings:
    """What a model cannot give is empty."""

    points: Floats = field(default_factory=_nothing)
    """Of a black box."""
    similarity: Floats = field(default_factory=_nothing)
    peak: Integers = field(default_factory=_nothing)
    maps: Floats = field(default_factory=_nothing)
    """(prototypes, cells)"""
    odds: Floats = field(default_factory=_nothing)
    """Of lesion: for an image from outside the data sets, or one that is seen in close-up."""
    familiar: NDArray[np.bool_] = field(default_factory=_nothing)
    """(1,), for an image from outside the data sets."""


def is_stored(home: Home, file: File) -> bool:
    """Whether it is an image of a data set, and not an upload."""
    return file.path == home.stored_file(file.digest)


def put(home: Home, run_folder: str, file: File, findings: Findings) -> None:
    home.cache.put(_key(home, run_folder, file), safetensors.numpy.save(vars(findings)))


def get(home: Home, run: Run, file: File) -> Findings | None:
    content = home.cache.get(_key(home, run.folder, file))
    return Findings(**safetensors.numpy.load(content)) if content else None


def payload(home: Home, run: Run, files: Sequence[File]) -> dict[str, Any]:
    def portable(path: Path) -> str:
        return str(path.relative_to(home.folder) if path.is_relative_to(home.folder) else path)

    return {"bundle": run.folder, "files": {file.digest: portable(file.path) for file in files}}


def obtain(home: Home, broker: Broker, run: Run, file: File) -> Findings:
    """From the cache, or else from the interactive worker while the caller waits."""
    key = _key(home, run.folder, file)
    content = ask(home, broker, LOOK_JOB, payload(home, run, [file]), key)
    return Findings(**safetensors.numpy.load(content))


def _key(home: Home, run_folder: str, file: File) -> object:
    return "findings", run_folder, file.digest, is_stored(home, file)
