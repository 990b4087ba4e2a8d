"""Cosine k-means for every k, and the two ways to choose one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from ml.metrics import Floats, Integers

MOST_CLUSTERS = 60
LEAST_INFORMATIVE = 6
_CANDIDATES, _MOST_STEPS, _TOLERANCE = 12, 50, 2e-4

Choice = Literal["elbow", "compactness"]
CHOICES: tuple[Choice, ...] = ("elbow", "compactness")


@dataclass(frozen=True)
class Clusterings:
    """Row k − 1 is the clustering into k, with the clusters numbered from the largest."""

    members: Integers
    """(ks, N): each tile's cluster."""
    distances: Floats
    """(ks, N): its cosine distance to that cluster's centre."""
    inertia: Floats
    compactness: Floats
    chosen: Integers
    """k by the elbow, or 0 if the curve has none, and k by compactness."""

    def k(self, choice: Choice) -> int:
        return int(self.chosen[CHOICES.index(choice)] or self.chosen[1])


def unit_rows(vectors: Floats) -> Floats:
    units: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return units


def centres_of(vectors: Floats, members: Integers, k: int) -> Floats:
    return unit_rows(_sums(vectors, members, k))


def compactness(vectors: Floats, images: Integers, members: Integers, centres: Floats) -> float:
    """The paper's W."""
    image_ids, image, tile_counts = np.unique(images, return_inverse=True, return_counts=True)
    is_used = np.zeros((len(image_ids), len(centres)), np.float32)
    is_used[image, members] = 1
    middles = unit_rows(is_used @ centres)
    distances = tile_counts - (middles * _sums(vectors, image, len(image_ids))).sum(axis=1)
    return float(np.mean(is_used.sum(axis=1) / np.minimum(len(centres), tile_counts) * distances))


def cluster(vectors: Floats, images: Integers, seed: int, most: int = MOST_CLUSTERS) -> Clusterings:
    """Each k starts from the one before, so the curves are smooth and the atlas changes little."""
    random, rows = np.random.default_rng(seed), []
    centres, fits = vectors[:1], np.zeros(len(vectors), np.float32)
    for k in range(1, min(most, len(vectors)) + 1):
        if k > 1:
            gaps = (1 - fits).clip(min=1e-9).astype(float)
            candidates = vectors[random.choice(len(vectors), _CANDIDATES, p=gaps / gaps.sum())]
            gains = (candidates @ vectors.T - fits).clip(min=0).sum(axis=1)
            centres = np.vstack([centres, candidates[gains.argmax()]])
        members, centres = _settle(vectors, centres)
        fits = np.einsum("nd,nd->n", vectors, centres[members])
        w = compactness(vectors, images, members, centres)
        rows.append((members.astype(np.uint8), (1 - fits).astype(np.float16), (1 - fits).sum(), w))
    members, distances, inertia, ws = map(np.array, zip(*rows, strict=True))
    lowest = int(ws[1:].argmin()) + 2 if len(ws) > 1 else 1
    return Clusterings(members, distances, inertia, ws, np.array([_knee(inertia), lowest]))


def _settle(vectors: Floats, centres: Floats) -> tuple[Integers, Floats]:
    k, before = len(centres), np.inf
    for _ in range(_MOST_STEPS):
        similarity = vectors @ centres.T
        members = similarity.argmax(axis=1)
        centres = centres_of(vectors, members, k)
        inertia = len(vectors) - similarity[np.arange(len(vectors)), members].sum(dtype=float)
        if before - inertia <= _TOLERANCE * inertia:
            break
        before = inertia
    order = np.argsort(-np.bincount(members, minlength=k), kind="stable")
    return order.argsort()[members], centres[order]


def _sums(vectors: Floats, groups: Integers, count: int) -> Floats:
    places = np.arange(len(groups) + 1)
    ones = np.ones(len(groups), vectors.dtype)
    sums: Floats = scipy.sparse.csc_array((ones, groups, places), (count, len(groups))) @ vectors
    return sums


def _knee(inertia: Floats) -> int:
    """Of the curve from k = 2."""
    if len(inertia) < 5 or inertia[1] - inertia[-1] < 1e-4:
        return 0
    # Here, since it takes a second to import and pages never need it.
    import kneed

    ks = np.arange(2, len(inertia) + 1)
    return int(kneed.KneeLocator(ks, inertia[1:], curve="convex", direction="decreasing").knee or 0)
