"""Breaks a working installation at random moments, and checks that nothing was lost."""

import contextlib
import hashlib
import itertools
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.running import descendants, wait_for
from tests.servers import kill_with_children

TRAINING = {
    "dataset": "drawn",
    "classes": ["mel", "nv"],
    "settings": {"main.epochs": 20, "least_steps": 2},
}


def _kill(stack, words):
    """In either mode, whichever of the stack's processes have these words in their command."""
    for part in stack.parts.values():
        for pid, command in descendants(part.process.pid).items():
            if words in command:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def kill_training(stack):
    _kill(stack, "worker.execute")


def kill_worker(stack):
    stack.parts["train"].process.kill() if stack.team else _kill(stack, "worker train")


def kill_web(stack):
    stack.parts["web"].process.kill()


def wipe_broker(stack):
    if stack.team:
        stack.parts["broker"].process.kill()
    for file in stack.commands.home.glob("broker.sqlite3*"):
        file.unlink(missing_ok=True)


def restart_database(stack):
    """The embedded one lives in every process, so all of them go at once."""
    with stack.pause:
        kill_with_children(stack.parts["database" if stack.team else "web"].process)


def fill_disk(stack):
    filler = stack.commands.home.parent / "filler"
    assert shutil.disk_usage(filler.parent).total < 2**31, "only on a small disk of its own"
    with filler.open("wb", buffering=0) as file:
        until = time.monotonic() + 4
        while time.monotonic() < until:
            try:
                file.write(bytes(2**20))
            except OSError:
                time.sleep(0.01)
    filler.unlink()


KILLS = [kill_training, kill_worker, kill_web, wipe_broker, restart_database]


def _keep_deciding(stack, stop):
    images = stack.ask("GET", "/datasets/1/images?split=train")["items"]
    cells = ((x / 10, y / 10) for x in range(10) for y in range(10))
    acknowledged = set()
    for number, ((x, y), image) in enumerate(itertools.product(cells, images)):
        if stop.wait(0.3):
            break
        decision = {"image_id": image["id"], "box": [x, y, x + 0.05, y + 0.05], "verdict": "keep"}
        action = {"action": f"a{number}", "decisions": [decision]}
        acknowledged.add(stack.ask("POST", "/datasets/1/decisions", action)["patches"][0]["patch"])
    return acknowledged


def _unfinished(stack):
    jobs = (entry["status"] for entry in stack.ask("GET", "/jobs")["jobs"])
    return [job for job in jobs if job["state"] in ("queued", "running")]


def _strike(stack, faults, chance):
    def epochs_done():
        if not (jobs := _unfinished(stack)):
            stack.ask("POST", "/runs", TRAINING)
        return len(jobs[0]["curves"]) if jobs else 0

    for fault in faults:
        before = epochs_done()
        if chance.random() < 0.7:  # Or nearly every fault would find a process that is starting.
            wait_for(lambda before=before: epochs_done() not in (0, before))
        time.sleep(chance.uniform(0, 2))
        fault(stack)


def _hash(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def endure(stack, faults, seed):
    """Gives what happened, as counts."""
    home, stop = stack.commands.home, threading.Event()
    before = set(home.glob("runs/*"))
    with ThreadPoolExecutor(1) as pool:
        deciding = pool.submit(_keep_deciding, stack, stop)
        try:
            _strike(stack, faults, random.Random(seed))
            wait_for(lambda: not _unfinished(stack), 240)
        finally:
            stop.set()
    standing = stack.ask("GET", "/datasets/1/decisions")["standing"]
    assert {each["patch"] for each in standing} == deciding.result() != set()

    failed = [run["job"] for run in stack.ask("GET", "/runs") if run["state"] != "done"]
    for job in failed:
        # A job may give up, but only by saying why.
        error = stack.ask("GET", f"/jobs/{job}")["error"]
        assert "disk is full" in error or "stop" in error, error
        stack.ask("POST", f"/jobs/{job}/retry")
    stack.ask("POST", "/runs", TRAINING)  # One that nothing interrupts.
    wait_for(lambda: not _unfinished(stack), 240)

    runs = stack.ask("GET", "/runs")
    for run in runs:
        assert run["state"] == "done"
        assert len(stack.ask("GET", f"/runs/{run['id']}/evaluations")) == 3
        assert len(stack.ask("GET", f"/runs/{run['id']}/prototypes")) == 18
    networks = [file for file in home.glob("runs/*/network.*") if file.parent not in before]
    assert len(networks) == len(runs) - len(before) > 1
    assert len(set(map(_hash, networks))) == 1
    assert all(_hash(file) == file.name for file in home.glob("files/*/[!.]*"))
    attempts = sum(log.read_text().count(" Attempt ") for log in home.glob("logs/*"))
    return {"decisions": len(standing), "runs": len(networks), "retried": len(failed)} | {
        "attempts": attempts
    }
