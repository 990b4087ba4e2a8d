"""From similarities and weights to points, a prediction and its reasons."""

from dataclasses import dataclass, replace

import numpy as np

from ml.grid import IN_LESION_SHARE, Box
from ml.metrics import Floats, Integers
from ml.prototypes.card import ModelCard
from ml.prototypes.pooling import pooled_shares

# Of the winner's probability, for the runner-up.
CLOSE_CALL = 0.5
# The correlation from which two prototypes say the same.
ALIKE = 0.95


@dataclass(frozen=True)
class Evidence:
    prototype: int
    class_name: str
    similarity: float
    weights: dict[str, float]
    points: dict[str, float]
    cell: int
    box: Box


@dataclass(frozen=True)
class Explanation:
    prediction: str
    probabilities: dict[str, float]
    points: dict[str, float]
    offset: dict[str, float]
    evidence: list[Evidence]
    """Every prototype, most similar first."""

    @property
    def is_close_call(self) -> bool:
        second, first = sorted(self.probabilities.values())[-2:]
        return second >= CLOSE_CALL * first


def total_points(card: ModelCard, similarity: Floats) -> Floats:
    """Each class's points (…, K) for pooled similarities (…, m)."""
    points: Floats = similarity @ np.array(card.weights).T + np.array(card.offset)
    return points


def softmax(points: Floats) -> Floats:
    return np.exp(points - np.logaddexp.reduce(points, axis=-1, keepdims=True))


def evidence_outside(card: ModelCard, similarity: Floats, outside: Floats) -> Floats:
    """For each image, the share of the points for its prediction that was earned off the lesion.

    `outside` (B, m) is that share for each pooled similarity, and NaN for an image with no mask.
    """
    predicted = total_points(card, similarity).argmax(axis=1)
    points = similarity * np.array(card.weights).clip(min=0)[predicted]
    with np.errstate(invalid="ignore"):
        shares: Floats = (points * outside).sum(axis=1) / points.sum(axis=1)
    return shares


def evidence_map(card: ModelCard, maps: Floats) -> Floats:
    """(L,): the points that each cell earned for the prediction, from activation `maps` (m, L).

    As in `evidence_outside`, only prototypes with a positive weight count.
    """
    shares = pooled_shares(maps, card.recipe.head.top_k)
    predicted = total_points(card, shares.sum(axis=1)).argmax()
    points: Floats = np.array(card.weights[predicted]).clip(min=0) @ shares
    return points


def share_outside(card: ModelCard, maps: Floats, lesion_shares: Floats) -> float | None:
    """`evidence_outside` for one image, from its activation `maps` (m, L)."""
    points = evidence_map(card, maps)
    total = points.sum()
    return float(points[lesion_shares < IN_LESION_SHARE].sum() / total) if total else None


def influence(card: ModelCard, similarity: Floats) -> Floats:
    """(m,): how far each prototype sways the points between classes, from image to image."""
    sway: Floats = similarity.std(axis=0) * np.ptp(card.weights, axis=0)
    return sway


def alike_groups(similarity: Floats) -> list[list[int]]:
    """Prototypes, by index, whose pooled `similarity` (N, m) follows their group's first."""
    with np.errstate(invalid="ignore", divide="ignore"):
        is_alike = np.corrcoef(similarity.T) >= ALIKE
    groups: list[list[int]] = []
    for index, row in enumerate(is_alike):
        if group := next((each for each in groups if row[each[0]]), None):
            group.append(index)
        else:
            groups.append([index])
    return groups


def unexplained(classes: list[str], points: Floats) -> Explanation:
    """A prediction that comes with no reasons."""
    return Explanation(
        prediction=classes[points.argmax()],
        probabilities=_by_class(classes, softmax(points)),
        points=_by_class(classes, points),
        offset=dict.fromkeys(classes, 0),
        evidence=[],
    )


def explain(card: ModelCard, similarity: Floats, peak: Integers) -> Explanation:
    """Explain one image from its pooled `similarity` (m,) and `peak` cells (m,)."""
    classes, weights = card.classes, np.array(card.weights)
    evidence = [
        Evidence(
            prototype=prototype.id,
            class_name=prototype.class_name,
            similarity=float(similarity[index]),
            weights=_by_class(classes, weights[:, index]),
            points=_by_class(classes, weights[:, index] * float(similarity[index])),
            cell=int(peak[index]),
            box=card.grid.box(int(peak[index])),
        )
        for index, prototype in enumerate(card.prototypes)
    ]
    return replace(
        unexplained(classes, total_points(card, similarity)),
        offset=_by_class(classes, np.array(card.offset)),
        evidence=sorted(evidence, key=lambda each: -each.similarity),
    )


def _by_class(classes: list[str], values: Floats) -> dict[str, float]:
    return dict(zip(classes, values.tolist(), strict=True))
