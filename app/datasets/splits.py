"""Splits that keep each patient, lesion and picture on one side."""

import functools
import random
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np
lazy import scipy.cluster.hierarchy
lazy import scipy.sparse.csgraph

from app.datasets.models import Image, Split
from ml.fingerprints import look_alikes

SHARES = {Split.TRAIN: 0.70, Split.VAL: 0.15, Split.TEST: 0.15}

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


@functools.lru_cache(maxsize=2**12)
def split_named(name: str) -> Split | None:
    """The one split that the name of a folder or table speaks of, as `test_set` does."""
    words = re.findall("[a-z]+", name.casefold())
    named = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return named.pop() if len(named) == 1 else None


def are_in_other_splits(these: Sequence[str], those: Sequence[str]) -> bool:
    """Whether the innermost folders that name a split disagree."""
    one, other = (next(filter(None, map(split_named, each[::-1])), None) for each in (these, those))
    return bool(one and other and one != other)


class Identified(Protocol):
    @property
    def patient(self) -> str | None: ...
    @property
    def lesion(self) -> str | None: ...
    @property
    def look(self) -> str: ...


def looks_of(digests: Sequence[str], fingerprints: Sequence[str | None]) -> list[str]:
    """Equal for copies and near-copies: the digest of one of them."""
    groups = scipy.cluster.hierarchy.DisjointSet(digests)
    for one, other in look_alikes(fingerprints):
        groups.merge(digests[one], digests[other])
    return [groups[digest] for digest in digests]


def lesion_groups(images: Sequence[Identified]) -> list[int]:
    """Equal for images of one lesion."""
    pairs = {(image.patient, image.lesion) for image in images if image.patient and image.lesion}
    # Some tables number the lesions anew for each patient.
    per_patient = len(pairs) > len({lesion for _, lesion in pairs})
    lesions = [image.lesion and (per_patient and image.patient, image.lesion) for image in images]
    return _connected(lesions, [image.look for image in images])


def split_groups(images: Sequence[Identified]) -> list[int]:
    """Equal for images that must stay in one split."""
    return _connected([image.patient for image in images], lesion_groups(images))


def leaking(images: Sequence[Image]) -> set[int]:
    """The ids of the training images that share a patient, lesion or content with val or test."""
    pairs = list(zip(images, split_groups(images), strict=True))
    held_out = {group for image, group in pairs if image.split != Split.TRAIN}
    return {image.id for image, group in pairs if image.split == Split.TRAIN and group in held_out}


def _connected(*keys: Sequence[Hashable | None]) -> list[int]:
    """Number the rows so that two which share any key, directly or through others, are equal."""
    count, firsts = len(keys[0]), list[int]()
    for column in keys:
        first_row: dict[Hashable, int] = {}
        firsts += [
            row if key is None else first_row.setdefault(key, row) for row, key in enumerate(column)
        ]
    ends = np.tile(np.arange(count), len(keys)), np.array(firsts, int)
    links = scipy.sparse.coo_array((np.ones(len(firsts)), ends), (count, count))
    groups: list[int] = scipy.sparse.csgraph.connected_components(links, directed=False)[1].tolist()
    return groups


def complete_splits(
    given: Sequence[Split | None], groups: Sequence[int], classes: Sequence[str]
) -> list[Split]:
    """Keep the splits that were given, and deal out the other groups class by class."""
    settled = {group: split for group, split in zip(groups, given, strict=True) if split}
    rows = list(zip(given, groups, classes, strict=True))
    settled |= deal([(group, name) for _, group, name in rows if group not in settled], SHARES)
    splits = [split or settled[group] for split, group, _ in rows]
    if Split.TRAIN not in given or Split.VAL in given:
        return splits
    # Training chooses its model on validation images, so set some of its own aside.
    training = [row[1:] for row, split in zip(rows, splits, strict=True) if split is Split.TRAIN]
    lent = deal(training, {Split.TRAIN: 0.85, Split.VAL: 0.15})
    return [
        lent[group] if split is Split.TRAIN else split
        for split, group in zip(splits, groups, strict=True)
    ]


def deal(
    images: list[tuple[int, str]], shares: dict[Split, float], seed: int = 0
) -> dict[int, Split]:
    """Give each group among `images` (group, class) to the split that lacks its classes most."""
    groups = defaultdict(list)
    for group, class_name in images:
        groups[group].append(class_name)
    order = list(groups)
    random.Random(seed).shuffle(order)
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
