"""What a trained model says about itself. It needs no torch, so pages can read it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ml.calibration import OperatingPoint, fit_scale, offset_for
from ml.cards import read_card, write_card
from ml.grid import Grid
from ml.metrics import Floats, Integers
from ml.prototypes.recipes import Recipe
from ml.settings import rebuild

MAPS_FILE = "maps.npy"
"""(prototypes, matches, cells): each match's whole activation map."""


@dataclass(frozen=True)
class Match:
    """A patch of a training image."""

    image_id: int
    image: str
    cell: int
    similarity: float
    in_lesion: bool | None


@dataclass(frozen=True)
class Prototype:
    id: int
    class_name: str
    heat_scale: tuple[float, float]
    """The similarities at which its heat maps begin and saturate, on any image."""
    matches: list[Match]
    """The patch that it is, then the nearest ones from other lesions."""
    name: str | None = None
    """As it was confirmed where the model was exported."""

    @property
    def source(self) -> Match:
        return self.matches[0]

    @property
    def source_file(self) -> str:
        return f"source-{self.id}"


@dataclass(frozen=True)
class ModelCard:
    recipe: Recipe
    classes: list[str]
    prototypes: list[Prototype]
    weights: list[list[float]]
    """The last layer: (classes, prototypes)."""
    offset: list[float]
    scale: float | None = None
    """What calibration multiplied the weights by."""

    @property
    def grid(self) -> Grid:
        return self.recipe.encoder.grid

    @property
    def learnt_weights(self) -> Floats:
        """As they were before calibration."""
        return np.array(self.weights) / (self.scale or 1)

    def calibrated(
        self, similarity: Floats, labels: Integers, point: OperatingPoint | None
    ) -> Self:
        """By the validation images' pooled `similarity` (N, m)."""
        scale = fit_scale(similarity @ self.learnt_weights.T, labels)
        weights, offset = (scale or 1) * self.learnt_weights, [0.0] * len(self.classes)
        if point:
            label = self.classes.index(point.class_name)
            offset = offset_for(similarity @ weights.T, labels, label, point.recall).tolist()
        return replace(self, weights=weights.tolist(), offset=offset, scale=scale)

    def save(self, bundle: Path) -> None:
        write_card(bundle, asdict(self))

    @classmethod
    def load(cls, bundle: Path) -> Self:
        data = read_card(bundle)
        data["recipe"] = rebuild(Recipe, data["recipe"])
        data["prototypes"] = [_prototype(**entry) for entry in data["prototypes"]]
        return cls(**data)


def _prototype(heat_scale: list[float], matches: list[dict[str, Any]], **rest: Any) -> Prototype:
    low, high = heat_scale
    return Prototype(heat_scale=(low, high), matches=[Match(**each) for each in matches], **rest)
