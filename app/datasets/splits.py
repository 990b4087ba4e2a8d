"""Splits that keep each patient, lesion and picture on one side."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

lazy import scipy.cluster.hierarchy

from app.datasets.models import Split

SHARES = {Split.TRAIN: 0.70, Split.VAL: 0.15, Split.TEST: 0.15}

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


def group_numbers(*keys: Sequence[str | None]) -> list[int]:
    """Number the rows so that two which share any key, directly or through others, are equal."""
    rows = range(len(keys[0]))
    groups = scipy.cluster.hierarchy.DisjointSet(rows)
    for column in keys:
        first_row: dict[str, int] = {}
        for row, key in enumerate(column):
            if key:
                groups.merge(first_row.setdefault(key, row), row)
    return [groups[row] for row in rows]


def complete_splits(
    given: Sequence[Split | None], groups: Sequence[int], classes: Sequence[str]
) -> list[Split]:
    """Keep the splits that were given, and deal out the other groups class by class."""
    shares = SHARES
    split_of_group = {group: split for group, split in zip(groups, given, strict=True) if split}
    if Split.TRAIN in given and Split.VAL not in given and None not in given:
        # Training chooses its model on validation images, so set some of its own aside.
        given = [None if split is Split.TRAIN else split for split in given]
        shares, split_of_group = {Split.TRAIN: 0.85, Split.VAL: 0.15}, {}

    open_groups: defaultdict[int, list[str]] = defaultdict(list)
    for split, group, class_name in zip(given, groups, classes, strict=True):
        if split is None and group not in split_of_group:
            open_groups[group].append(class_name)
    split_of_group |= _deal(open_groups, shares)
    return [split or split_of_group[group] for split, group in zip(given, groups, strict=True)]


def _deal(groups: dict[int, list[str]], shares: dict[Split, float]) -> dict[int, Split]:
    """Give each group to the split that lacks its classes most."""
    order = list(groups)
    random.Random(0).shuffle(order)
    seen: Counter[str] = Counter()
    dealt = {split: Counter[str]() for split in shares}
    chosen = {}
    for group in order:
        members = groups[group]
        seen.update(members)
        lack = {
            split: sum(share * seen[name] - dealt[split][name] for name in members)
            for split, share in shares.items()
        }
        chosen[group] = max(lack, key=lack.__getitem__)
        dealt[chosen[group]].update(members)
    return chosen
