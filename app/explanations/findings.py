"""What a run finds in one image. A worker makes it, and the cache keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy

from app.home import Home
from app.jobs.asking import ask
from app.jobs.broker import Broker
from app.runs.models import Run
from ml.metrics import Floats, Integers
from ml.samples import File

LOOK_JOB = "look"


@dataclass(frozen=True)
class Findings:
    similarity: Floats
    peak: Integers
    maps: Floats
    """(prototypes, cells)"""


def put(home: Home, run_folder: str, digest: str, findings: Findings) -> None:
    home.cache.put(_key(run_folder, digest), safetensors.numpy.save(vars(findings)))


def get(home: Home, run: Run, digest: str) -> Findings | None:
    content = home.cache.get(_key(run.folder, digest))
    return Findings(**safetensors.numpy.load(content)) if content else None


def payload(home: Home, run: Run, files: Sequence[File]) -> dict[str, Any]:
    def portable(path: Path) -> str:
        return str(path.relative_to(home.folder) if path.is_relative_to(home.folder) else path)

    return {"bundle": run.folder, "files": {file.digest: portable(file.path) for file in files}}


def obtain(home: Home, broker: Broker, run: Run, file: File) -> Findings:
    """From the cache, or else from the interactive worker while the caller waits."""
    key = _key(run.folder, file.digest)
    content = ask(home, broker, LOOK_JOB, payload(home, run, [file]), key)
    return Findings(**safetensors.numpy.load(content))


def _key(run_folder: str, digest: str) -> object:
    return "findings", run_folder, digest
