"""What every command shares: the installation, progress on stderr, a report on stdout."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pydantic_core
from pydantic import BaseModel, ValidationError
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from app.home import Home
from app.jobs.attempts import Attempt
from app.jobs.service import JobStatus
from app.jobs.supervisor import run_in_foreground
from app.settings import Settings
from app.wording import duration, validation_errors
from ml.errors import InputError
from ml.progress import Curves, Report

# Names of files and classes are never markup.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def open_home() -> Home:
    return Home.prepare(settings())


def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"PROTOLOUPE_{str(first['loc'][0]).upper()}: {first['msg']}.") from error


def checked[Model: BaseModel](kind: type[Model], given: dict[str, Any]) -> Model:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(validation_errors(error.errors())) from error


def say(text: str) -> None:
    out.print(text, soft_wrap=True)


def print_json(document: object) -> None:
    print(pydantic_core.to_json(document, indent=2, by_alias=True, ensure_ascii=True).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    out.print(table)


@contextlib.contextmanager
def progress() -> Iterator[Report]:
    """A bar on a terminal, and a line for each phase in a log."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.percentage:.0f}% {task.fields[left]}"),
    )
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("", total=1, left="")

        def report(
            phase: str, fraction: float, seconds_left: float | None = None, curves: Curves = ()
        ) -> None:
            if not err.is_terminal and phase != bar.tasks[0].description:
                err.print(phase)
            left = "" if seconds_left is None else f"{duration(seconds_left)} left"
            bar.update(task, description=phase, completed=fraction, left=left)

        yield report


@contextlib.contextmanager
def job_progress() -> Iterator[Callable[[JobStatus], None]]:
    with progress() as report:
        yield lambda job: report(job.phase or "Starting", job.fraction, job.seconds_left)


def see_through(home: Home, job_id: int, attempt: Attempt | None) -> None:
    with job_progress() as show:
        run_in_foreground(home, job_id, attempt, show)
