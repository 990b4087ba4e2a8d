"""One cell of a comparison: figures over seeds, with intervals by a bootstrap over lesions."""

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from app.memo import remembered
from app.runs.evaluations import Arrays
from ml import metrics, uncertainty
from ml.metrics import Floats, Integers
from ml.uncertainty import Estimate

BALANCED_ACCURACY, AUC = "balanced_accuracy", "auc"


class Figure(BaseModel):
    mean: float
    spread: float | None
    """The standard deviation over seeds, of which it takes two."""
    low: float
    high: float
    difference: Estimate | None
    """From the first row, on the images that both have."""


def recall_key(class_name: str) -> str:
    return f"recall_{class_name}"


class Seeds(NamedTuple):
    classes: Sequence[str]
    arrays: Sequence[Arrays]


def figures_of(seeds: Seeds, baseline: Seeds | None) -> dict[str, Figure]:
    own, differences = _over_seeds(*seeds, _shared(seeds.arrays)), {}
    if baseline and len(shared := _shared([*seeds.arrays, *baseline.arrays])):
        these, those = (_over_seeds(*each, shared, seeds.arrays[0]) for each in (seeds, baseline))
        differences = {name: these[name].mean(0) - those[name].mean(0) for name in these}
    return {
        name: Figure(
            mean=estimate.value,
            spread=values[:, 0].std(ddof=1) if len(values) > 1 else None,
            low=estimate.low,
            high=estimate.high,
            difference=uncertainty.estimate(differences[name]) if differences else None,
        )
        for name, values in own.items()
        if (estimate := uncertainty.estimate(values.mean(0)))
    }


def _shared(arrays: Sequence[Arrays]) -> Integers:
    return functools.reduce(np.intersect1d, (each.image_ids for each in arrays))


def _over_seeds(
    classes: Sequence[str], seeds: Sequence[Arrays], images: Integers, pair: Arrays | None = None
) -> dict[str, Floats]:
    """(seeds, 1 + resamples) of each figure. With one `pair`, two calls draw the same lesions."""
    source = pair or seeds[0]
    lesions = source.lesions[np.isin(source.image_ids, images)]
    each = [_resampled(classes, arrays, images, lesions) for arrays in seeds]
    return {name: np.stack([values[name] for values in each]) for name in each[0]}


def _asked(
    _classes: Sequence[str], arrays: Arrays, images: Integers, lesions: Integers
) -> Hashable:
    return arrays.folder, hash(images.tobytes()), hash(lesions.tobytes())


# A page and each of its exports ask for the same, and an evaluation never changes.
@remembered(2000, _asked)
def _resampled(
    classes: Sequence[str], arrays: Arrays, images: Integers, lesions: Integers
) -> dict[str, Floats]:
    rows, counts = np.isin(arrays.image_ids, images), uncertainty.resamples(lesions)
    labels, points = arrays.labels[rows], arrays.points[rows]
    recalls = zip(map(recall_key, classes), metrics.recalls(labels, points, counts).T, strict=True)
    return metrics.figures(labels, points, arrays.evidence_outside[rows], counts) | dict(recalls)
