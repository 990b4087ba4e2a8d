"""What happened in a long job, over all its attempts."""

import contextlib
from pathlib import Path

from app.database import now
from app.home import Home

_SHOWN_BYTES = 2**18


def note(home: Home, job_id: int, text: str) -> None:
    file = _file(home, job_id)
    with contextlib.suppress(OSError):  # A full disk is reported by the job itself.
        file.parent.mkdir(exist_ok=True)
        with file.open("a", errors="replace") as log:
            log.write(f"{now():%Y-%m-%d %H:%M:%S} {text}\n")


def tail(home: Home, job_id: int) -> str:
    file = _file(home, job_id)
    return file.read_bytes()[-_SHOWN_BYTES:].decode(errors="replace") if file.exists() else ""


def _file(home: Home, job_id: int) -> Path:
    return home.folder / "logs" / f"{job_id}.log"
