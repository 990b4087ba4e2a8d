"""The Celery workers that `serve` keeps running."""

import subprocess

from app.home import Home
from app.jobs import processes
from app.jobs.models import Queue

STOP_PATIENCE_SECONDS = 5


class EmbeddedWorkers:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._processes: dict[Queue, subprocess.Popen[bytes]] = {}

    def start_missing(self) -> None:
        for queue in Queue:
            if queue not in self._processes or self._processes[queue].poll() is not None:
                self._processes[queue] = processes.start(
                    self._home, "worker", queue, "--end-with-parent"
                )

    def stop(self) -> None:
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            with process:
                try:
                    process.wait(STOP_PATIENCE_SECONDS)
                except subprocess.TimeoutExpired:
                    process.kill()
