"""Runs the product as a user would, and times each command from start to exit."""

import argparse
import contextlib
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

DATA = Path(os.environ.get("PROTOLOUPE_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
CLASSES = "mel,nv"


@dataclass(frozen=True)
class Result:
    report: Any
    seconds: float
    peak_gb: float
    """Of the largest process, which is the one that trains."""
    unmapped_gb: float
    """Likewise without its mapped files, by samples. 0 off Linux."""


@dataclass(frozen=True)
class Installation:
    home: Path

    def run(self, *arguments: object, refused_within: int | None = None) -> Result:
        """With `refused_within`, a cap on memory, it must fail, and reports its message."""

        def cap() -> None:
            if refused_within:
                resource.setrlimit(resource.RLIMIT_DATA, (refused_within, refused_within))

        command = [Path(sys.executable).with_name("protoloupe"), *map(str, arguments), "--json"]
        environment = os.environ | {"PROTOLOUPE_HOME": str(self.home)}
        started = time.perf_counter()
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                command, env=environment, stdout=out, stderr=err, preexec_fn=cap
            )
            with _watching_memory(process.pid) as unmapped:
                _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - started, status
            stream = err if status else out
            stream.seek(0)
            if bool(status) != bool(refused_within):
                sys.exit(stream.read().decode())
            peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            report = stream.read().decode().splitlines()[-1] if status else json.load(stream)
            return Result(report, seconds, peak_bytes / 1e9, max(unmapped) / 1e9)

    def reviewed(self, run: int, dataset: str, options: list[str], wrong: float = 0) -> int:
        """The run that two rounds of 50 decisions by the rule lead to."""
        for _ in range(2):
            review = self.run("review", run, "--by-masks", "--decisions=50", f"--wrong={wrong}")
            valid_set = f"--valid-set={review.report['valid_set']}"
            run = self.run("train", dataset, *options, valid_set).report["run"]
        return run

    @contextlib.contextmanager
    def copy(self) -> Iterator[Installation]:
        """With the same images and cache, so that no trial inherits another's decisions."""
        with installation(None) as other:
            for file in self.home.glob("protoloupe.sqlite3*"):
                shutil.copy(file, other.home)
            for shared in ("files", "cache", "surveys"):
                (self.home / shared).mkdir(exist_ok=True)
                (other.home / shared).symlink_to((self.home / shared).resolve())
            yield other


@contextlib.contextmanager
def _watching_memory(parent: int) -> Iterator[list[int]]:
    samples, ended = [0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            for file in Path("/proc").glob("[0-9]*/status"):
                with contextlib.suppress(OSError):
                    if f"PPid:\t{parent}\n" in (status := file.read_text()):
                        found = re.findall(r"RssAnon:\s*(\d+)", status)
                        samples.extend(1024 * int(kilobytes) for kilobytes in found)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--recipe", default="quick")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--home", type=Path, help="Keep the installation in this new folder.")
    return parser


def training_options(chosen: argparse.Namespace) -> list[str]:
    changes = [f"--set={change}" for change in chosen.set]
    return [f"--classes={CLASSES}", f"--recipe={chosen.recipe}", *changes]


@contextlib.contextmanager
def installation(home: Path | None) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="protoloupe-bench-") as folder:
        yield Installation(home or Path(folder))


def over_seeds(values: list[float]) -> str:
    return f"{mean(values):.4g} ({', '.join(f'{value:.4g}' for value in values)})"


def plain_seconds_per_image() -> float:
    """In a fresh process, with none of the product's tuning."""
    return float(
        subprocess.check_output([sys.executable, Path(__file__).with_name("plain_epoch.py")])
    )
