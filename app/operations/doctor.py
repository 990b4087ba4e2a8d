"""Checks of what an installation needs."""

import json
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable

from pydantic import BaseModel
lazy import huggingface_hub

from app.home import Home
from app.jobs import heartbeat, processes
from app.jobs.broker import Broker
from app.jobs.models import Queue
from app.settings import Settings
from app.wording import size
from ml.errors import InputError
from ml.presets import DEFAULT_PRESET, PRESETS
from ml.settings import BACKBONES

LEAST_FREE_BYTES = 2 * 10**9


class Result(BaseModel):
    check: str
    ok: bool
    text: str


def _database(home: Home) -> str:
    Home.prepare(home.settings)
    return f"{home.engine.url.render_as_string()} answers, and is up to date."


def _broker(home: Home) -> str:
    Broker(home).unread(Queue.TRAIN)
    return "Redis answers." if home.settings.broker_url else "The embedded one answers."


def _workers(home: Home) -> str:
    with home.read() as session:
        alive = heartbeat.alive(session)
    missing = [queue for queue in Queue if not any(each.queue == queue for each in alive)]
    if missing and home.settings.is_team:
        raise InputError(f"No worker is alive for: {', '.join(missing)}.")
    return ", ".join(f"{e.name} ({e.queue})" for e in alive) or "`serve` starts them."


def _worker_here(home: Home) -> str:
    with home.read() as session:
        if not any(each.host == socket.gethostname() for each in heartbeat.alive(session)):
            raise InputError("No worker is alive on this host.")
    return "A worker is alive on this host."


def _device(home: Home) -> str:
    command = processes.module_command("worker.diagnosing")
    found = subprocess.run(command, env=processes.environment(home), capture_output=True, text=True)
    if found.returncode:
        raise InputError(f"PyTorch does not start: {found.stderr.strip().splitlines()[-1:]}")
    works, text = json.loads(found.stdout)
    if not works:
        raise InputError(text)
    return str(text)


def _weights(_home: Home) -> str:
    def file(name: str) -> tuple[str, str]:
        return f"timm/{BACKBONES[name].weights}", "model.safetensors"

    here = [
        n for n in BACKBONES if isinstance(huggingface_hub.try_to_load_from_cache(*file(n)), str)
    ]
    default = PRESETS[DEFAULT_PRESET].base.encoder.backbone
    if default not in here:
        try:
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(*file(default)))
        except Exception as error:
            raise InputError(
                f"Those of {default} are not here, and the hub is out of reach."
            ) from error
    return f"On this machine: {', '.join(here) or 'none'}. Others are downloaded at first use."


def _disk(home: Home) -> str:
    home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=home.folder).close()
    free = shutil.disk_usage(home.folder).free
    if free < LEAST_FREE_BYTES:
        raise InputError(f"Only {size(free)} are free in {home.folder}.")
    return f"{size(free)} are free in {home.folder}."


CHECKS: dict[str, Callable[[Home], str]] = {
    "database": _database,
    "broker": _broker,
    "workers": _workers,
    "device": _device,
    "weights": _weights,
    "disk": _disk,
}
_ON_REQUEST = {"worker-here": _worker_here}


def examine(settings: Settings, only: list[str]) -> list[Result]:
    known, results = CHECKS | _ON_REQUEST, []
    for name in only or CHECKS:
        if name not in known:
            raise InputError(f"There is no check “{name}”. Choose from {', '.join(known)}.")
        try:
            results.append(Result(check=name, ok=True, text=known[name](Home(settings))))
        except Exception as error:  # Whatever goes wrong is the finding.
            cause = str(getattr(error, "orig", error)).strip().splitlines()
            results.append(Result(check=name, ok=False, text=cause[0] if cause else repr(error)))
    return results
