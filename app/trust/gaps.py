"""Whether any two groups of images fare more differently than chance would make them."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist, fmean

from app.trust.sets import Figures
from ml.uncertainty import COVERAGE

_NORMAL = NormalDist()


@dataclass(frozen=True)
class Gap:
    column: str
    worse: tuple[float, str]
    better: tuple[float, str]
    """The mean recall over the classes of which both have enough, and the group's value."""
    standard_errors: float


def clearest(columns: Mapping[str, Mapping[str, Figures]]) -> tuple[Gap, bool] | None:
    """And whether it is beyond chance, given how many pairs were looked at (Bonferroni)."""
    gaps = [
        gap
        for column, groups in columns.items()
        for pair in itertools.combinations(groups.items(), 2)
        if (gap := _between(column, dict(pair)))
    ]
    if not gaps:
        return None
    gap = max(gaps, key=lambda each: each.standard_errors)
    return gap, gap.standard_errors > _NORMAL.inv_cdf(1 - (1 - COVERAGE) / 2 / len(gaps))


def _between(column: str, pair: dict[str, Figures]) -> Gap | None:
    first, second = pair.values()
    shared = [name for name in first.counts if name not in first.scarce + second.scarce]
    if len(shared) < 2:
        return None
    recalls = {value: [_recall(each, name) for name in shared] for value, each in pair.items()}
    worse, better = sorted((fmean(r for r, _ in each), value) for value, each in recalls.items())
    variance = sum(v for each in recalls.values() for _, v in each) / len(shared) ** 2
    return Gap(column, worse, better, (better[0] - worse[0]) / variance**0.5)


def _recall(group: Figures, class_name: str) -> tuple[float, float]:
    """With its variance. A bootstrap finds none where all were right, so Agresti-Coull's too."""
    recall, count = group.recall[class_name], group.counts[class_name]
    assert recall
    drawn = (recall.high - recall.low) / 2 / _NORMAL.inv_cdf((1 + COVERAGE) / 2)
    rate = (recall.value * count + 2) / (count + 4)
    return recall.value, max(drawn**2, rate * (1 - rate) / (count + 4))
