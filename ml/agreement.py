from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def krippendorffs_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """For nominal values, given those of each unit: 1 is full agreement, and 0 is chance.

    None when no unit has two values, or all values are the same.
    """
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for values in units:
        if len(values) > 1:
            totals.update(counts := Counter(values))
            observed += _differing_pairs(counts) / (len(values) - 1)
    expected = _differing_pairs(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def _differing_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
