"""Every page and reading API call, in a small installation and in a crowded one."""

import argparse
import re
import statistics
import time
from pathlib import Path

import scipy.linalg  # noqa: F401  So that the limit on threads finds its BLAS.
import threadpoolctl
from fastapi.testclient import TestClient
from sqlalchemy import event

from app.home import Home
from app.jobs.broker import Broker
from app.server import API_ROUTERS, PAGE_ROUTERS, create_app
from app.settings import Settings
from bench import commands, crowding
from bench.commands import CLASSES, DATA, Installation

TARGET_MS, REPEATS = 100, 5
# Downloads of a whole data set or model, and what waits for a worker.
LEFT_OUT = re.compile(r"/datasets/{dataset_id}/export|/bundle|/similar|/sign-in|/invitation")


def fill(protoloupe: Installation, changes: list[str], *, crowded: bool) -> None:
    protoloupe.run("import", DATA / "ham10000", "--name=ham10000")
    home = Home(Settings(home=protoloupe.home))
    with home.write() as session:
        crowding.repeat_images(session, 10 if crowded else 1)
    settings = (f"--set={each}" for each in changes)
    run = protoloupe.run("train", "ham10000", f"--classes={CLASSES}", *settings)
    images = run.report["summary"]["images"]["train"]
    memory = f"{run.peak_gb:.1f} GB, {run.unmapped_gb:.1f} GB without mapped files"
    print(f"training on {images:,} images: {run.seconds:.0f} s, {memory}", flush=True)
    with home.write() as session:
        crowding.repeat_run(session, 200 if crowded else 2)
        crowding.add_decisions(session, *((50, 2000) if crowded else (5, 100)))


def measure(protoloupe: Installation, only: str = "") -> dict[str, tuple[float, float, int]]:
    """For each address, the first and the median milliseconds, and the last number of queries."""
    token, home = (
        protoloupe.run("user", "token").report["token"],
        Home(Settings(home=protoloupe.home)),
    )
    queries = []
    event.listen(home.engine, "before_cursor_execute", lambda *_: queries.append(1))
    paths = [f"/api/v1{r.path}" for each in API_ROUTERS for r in each.routes if "GET" in r.methods]
    paths += [r.path for each in PAGE_ROUTERS for r in each.routes if "GET" in r.methods]
    found, headers = {}, {"Authorization": f"Bearer {token}"}
    with TestClient(create_app(home, Broker(home)), "http://localhost", headers=headers) as client:
        client.post("/api/v1/datasets/1/valid-sets").raise_for_status()
        image = client.get("/api/v1/evaluations/3/images").json()["items"][0]["image_id"]
        ids = {"image_id": image, "evaluation_id": 3, "file": "table.csv"}
        for path in paths:
            if LEFT_OUT.search(path) or not re.search(only, path):
                continue
            address, times = re.sub(r"{(\w+)}", lambda name: str(ids.get(name[1], 1)), path), []
            query = {"run": [1, 2]} if "comparison" in path else {}
            query |= {"class": "mel", "recall": 0.95} if "/v1" in path and "point" in path else {}
            for _ in range(REPEATS + 1):
                queries.clear()
                started = time.perf_counter()
                response = client.get(address, params=query, follow_redirects=False)
                times.append(1000 * (time.perf_counter() - started))
            if not response.is_error:
                found[path] = times[0], statistics.median(times[1:]), len(queries)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="Keep both here, or use those that it holds.")
    parser.add_argument("--only", default="", help="A pattern of addresses.")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    chosen = parser.parse_args()
    with commands.installation(chosen.home) as both:
        small, large = (Installation(both.home / name) for name in ("small", "crowded"))
        (both.home / "cache").mkdir(parents=True, exist_ok=True)
        for each in (small, large):
            if not each.home.exists():
                each.home.mkdir()
                (each.home / "cache").symlink_to((both.home / "cache").resolve())
                fill(each, chosen.set, crowded=each is large)
        threadpoolctl.threadpool_limits(1)  # As `serve` does.
        few, many = (measure(each, chosen.only) for each in (small, large))
    print("   small   first crowded  queries  (milliseconds)")
    for path, (first, usual, queries) in sorted(many.items(), key=lambda each: each[1][1]):
        print(f"{few[path][1]:8.0f}{first:8.0f}{usual:8.0f} {few[path][2]:4}{queries:4}  {path}")
    quick = sum(usual <= TARGET_MS for _, usual, _ in many.values())
    print(f"{quick} of {len(many)} within {TARGET_MS} ms")


if __name__ == "__main__":
    main()
