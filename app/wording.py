"""Figures as pages and commands write them."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

SPLIT_TITLES = {"train": "Training", "val": "Validation", "test": "Test", "all": "All"}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86400:,.0f} days"


def size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.{count < 1e7:d}f} MB"


def moment(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC" if when else "–"


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.1%}"


def confidence(probability: float) -> str:
    """Never rounded to a certainty."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"


def decimal(value: float | None, places: int = 2, *, signed: bool = False) -> str:
    if value is None:
        return "–"
    return f"{value:{'+' if signed else ''}z.{places}f}".replace("-", "−")


def count(number: int, noun: str, plural: str = "") -> str:
    plural = plural or re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def validation_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's errors as sentences, each naming its field."""
    return " ".join(
        f"{'.'.join(map(str, each['loc'])) or 'As a whole'}: "
        f"{each['msg'].removeprefix('Value error, ')}."
        for each in errors
    )


def makers(made_by: Iterable[str]) -> str:
    """Who decided a valid set's examples."""
    titles = {"people": "people", "rule": "a rule that reads masks"}
    return " and ".join(titles[each] for each in made_by) or "an unknown source"
