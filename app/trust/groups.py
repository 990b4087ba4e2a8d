"""Splits images by what their table says of them, such as sex, age or site."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ml.metrics import Integers

LEAST_IMAGES = 10
NOT_GIVEN, OTHERS = UNNAMED = "not given", "all others"
_MOST_COLUMNS, _MOST_VALUES, _BANDS = 12, 12, 4
_IDENTIFIER = re.compile(r"(^|[\W_])id$", re.IGNORECASE)


def groups_of(
    details: Sequence[Mapping[str, str]], labels: Integers
) -> dict[str, dict[str, Integers]]:
    """For each column that tells images apart, the rows of each of its values."""
    columns = {}
    for name in dict.fromkeys(itertools.chain.from_iterable(details)):
        if _IDENTIFIER.search(name):
            continue
        cells = [str(row.get(name, "")).strip() for row in details]
        groups = _bands(cells) or _values(cells)
        named = [rows for value, rows in groups.items() if value not in UNNAMED]
        # A column that only repeats the label has one class in each group.
        if len(named) > 1 and any(len(np.unique(labels[rows])) > 1 for rows in named):
            columns[name] = groups
        if len(columns) == _MOST_COLUMNS:
            break
    return columns


def _values(cells: list[str]) -> dict[str, Integers]:
    keys = np.array([cell.casefold() for cell in cells], dtype=object)
    spelling = dict(zip(keys, cells, strict=True))
    common = Counter(filter(None, keys)).most_common(_MOST_VALUES)
    shown = [key for key, count in common if count >= LEAST_IMAGES]
    groups = {spelling[key]: keys == key for key in shown}
    rest = {OTHERS: ~np.isin(keys, [*shown, ""]), NOT_GIVEN: keys == ""}
    return _rows(rest | groups, order=[*groups, *rest])


def _bands(cells: list[str]) -> dict[str, Integers]:
    """Nothing unless they are numbers, of more values than there would be bands."""
    numbers = np.array(list(map(_number, cells)))
    known = numbers[np.isfinite(numbers)]
    if len(np.unique(known)) <= 2 * _BANDS or len(known) < 0.8 * sum(map(bool, cells)):
        return {}
    edges = np.unique(np.quantile(known, np.arange(1, _BANDS) / _BANDS, method="nearest")).tolist()
    groups = {f"under {edges[0]:.15g}": numbers < edges[0]}
    for low, high in itertools.pairwise(edges):
        groups[f"{low:.15g} to under {high:.15g}"] = (low <= numbers) & (numbers < high)
    groups |= {f"{edges[-1]:.15g} or more": numbers >= edges[-1], NOT_GIVEN: np.isnan(numbers)}
    return _rows(groups, order=list(groups))


def _number(cell: str) -> float:
    is_number = re.fullmatch(r"-?\d{1,15}([.,]\d+)?", cell)
    return float(cell.replace(",", ".")) if is_number else math.nan


def _rows(members: Mapping[str, np.ndarray], order: list[str]) -> dict[str, Integers]:
    large = (value for value in order if members[value].sum() >= LEAST_IMAGES)
    return {value: np.flatnonzero(members[value]) for value in large}
