"""Every speed figure of the reference task, each beside its baseline from the same run."""

import argparse
import io
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from app.jobs.processes import KEEP_FREED_MEMORY
from bench import commands
from bench.commands import CLASSES, DATA, Installation, Result
from tests.running import Commands, Server, wait_for

UPLOADS, STARTS = 10, 5


def median_seconds(work: Callable[[], object], times: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def trainings(protoloupe: Installation, *, with_paper: bool) -> dict[str, Result]:
    def train(*options: str) -> Result:
        return protoloupe.run("train", "ham10000", f"--classes={CLASSES}", *options)

    runs = {"quick, cold": train(), "quick, warm": train("--seed=1")}
    review = protoloupe.run("review", 1, "--by-masks", "--decisions=50").report
    valid_set = f"--valid-set={review['valid_set']}"
    runs["quick, warm, remembering"] = train("--seed=1", valid_set, "--set=spreading=false")
    if with_paper:
        runs["paper"] = train("--recipe=paper")
    return runs


def enlarged(file: Path) -> bytes:
    Image.open(file).resize((6000, 4000)).save(content := io.BytesIO(), "JPEG", quality=95)
    return content.getvalue()


def serving(home: Path) -> Iterator[tuple[str, float]]:
    installation = Commands(home, PROTOLOUPE_PRELOAD="true")
    yield "--help", median_seconds(lambda: installation.run("--help"), STARTS)
    started, images = time.perf_counter(), iter(sorted((DATA / "isic2017/images").iterdir()))
    with Server(installation) as server:
        server.api.get(server.url, follow_redirects=True).raise_for_status()
        yield "serve, to its first page", time.perf_counter() - started

        def upload(content: bytes | None = None) -> None:
            file = {"file": ("mole.jpg", content or next(images).read_bytes())}
            server.api.post("/runs/1/explanations", files=file).raise_for_status()

        upload()
        time.sleep(15)  # The other worker is still loading PyTorch.
        yield "an upload to its explanation", median_seconds(upload, UPLOADS)
        large = [enlarged(next(images)) for _ in range(STARTS)]
        yield "the same of 24 megapixels", median_seconds(lambda: upload(large.pop()), STARTS)
        choices = {"dataset": "ham10000", "classes": CLASSES.split(",")}
        run = server.api.post("/runs", json=choices | {"settings": {"main.epochs": 1000}}).json()
        wait_for(lambda: "epoch" in str(server.get(f"/jobs/{run['job']}")))
        yield "an upload while a model trains", median_seconds(upload, UPLOADS)
        server.api.post(f"/jobs/{run['job']}/cancel").raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="Without `paper` and the pages.")
    parser.add_argument("--home", type=Path, help="Keep the installation in this new folder.")
    chosen = parser.parse_args()
    with commands.installation(chosen.home) as protoloupe:
        baseline = commands.plain_seconds_per_image()
        protoloupe.run("import", DATA / "ham10000", "--name=ham10000")
        runs = trainings(protoloupe, with_paper=not chosen.short)
        baseline = min(baseline, commands.plain_seconds_per_image())
        plain_epoch = baseline * runs["quick, cold"].report["summary"]["images"]["train"]
        print(f"plain epoch: {plain_epoch:.1f} s")
        for name, run in runs.items():
            auc = protoloupe.run("evaluate", run.report["run"], "ham10000").report["auc"]
            print(
                f"{name}: {run.seconds:.1f} s, {run.seconds / plain_epoch:.3f} plain epochs, "
                f"{run.peak_gb:.1f} GB, test AUC {auc:.3f}",
                flush=True,
            )
        for name, seconds in serving(protoloupe.home):
            print(f"{name}: {seconds:.2f} s", flush=True)
    as_workers_do = os.environ | KEEP_FREED_MEMORY
    subprocess.run([sys.executable, "-m", "bench.remembering"], env=as_workers_do, check=True)
    if not chosen.short:
        subprocess.run([sys.executable, "-m", "bench.pages"], check=True)


if __name__ == "__main__":
    main()
