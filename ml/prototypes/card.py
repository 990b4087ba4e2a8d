"""What a trained model says about itself. It needs no torch, so pages can read it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ml.cards import read_card, write_card
from ml.grid import Grid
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

    @property
    def grid(self) -> Grid:
        return self.recipe.encoder.grid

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
