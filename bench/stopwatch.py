"""Times work on a device against that device's plain epoch."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch


class Stopwatch:
    def __init__(self, device: torch.device, images: int) -> None:
        baseline = [sys.executable, Path(__file__).with_name("plain_epoch.py"), str(device)]
        self._device, self._plain_epoch = device, images * float(subprocess.check_output(baseline))
        print(f"plain epoch: {self._plain_epoch:.2f} s", flush=True)

    def __call__[Result](self, name: str, work: Callable[[], Result]) -> Result:
        with self._sampling() as busy:
            started = time.perf_counter()
            result = work()
            seconds = time.perf_counter() - started
        text = f"{name}: {seconds:.1f} s, {seconds / self._plain_epoch:.2f} plain epochs"
        print(f"{text}, busy {statistics.mean(busy):.0f}%" if busy else text, flush=True)
        return result

    @contextlib.contextmanager
    def _sampling(self) -> Iterator[list[int]]:
        """Afterwards, the percent of the time that a kernel ran, ten times a second."""
        samples: list[int] = []
        if self._device.type != "cuda":
            yield samples
            return
        card = torch.cuda.get_device_properties(self._device).uuid
        query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(["nvidia-smi", f"--id=GPU-{card}", *query], stdout=log) as tool:
                try:
                    yield samples
                finally:
                    tool.terminate()
            log.seek(0)
            samples += map(int, filter(bytes.isdigit, log.read().split()))
