import time
from collections.abc import Mapping, Sequence
from typing import Protocol

Curves = Sequence[Mapping[str, float | None]]

# Before this much has been timed, an estimate is mostly start-up noise.
_SECONDS_BEFORE_ESTIMATE = 2


class Report(Protocol):
    """Told how far a stage has come. To cancel the work, raise from it."""

    def __call__(
        self, phase: str, fraction: float, seconds_left: float | None = None, curves: Curves = ()
    ) -> None: ...


def silent(
    phase: str, fraction: float, seconds_left: float | None = None, curves: Curves = ()
) -> None:
    pass


class Stage:
    """Counts work done, and estimates the time left from the pace so far."""

    def __init__(self, report: Report, name: str, total: float, done: float = 0) -> None:
        self.name = name
        self._report = report
        self._total = total
        self._done = self._done_at_start = done
        self._started = time.monotonic()

    def advance(self, amount: float = 1, curves: Curves = ()) -> None:
        self._done += amount
        elapsed, timed = time.monotonic() - self._started, self._done - self._done_at_start
        left = None
        if timed and elapsed > _SECONDS_BEFORE_ESTIMATE:
            left = max(self._total - self._done, 0) * elapsed / timed
        self._report(self.name, min(self._done / self._total, 1), left, curves)
