from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    images: int
    changed: float
    """The share of predictions that became another class."""
    shift: float
    """How far the first prediction's probability moved, on average."""


@dataclass(frozen=True)
class Covering:
    """The share of its similarity that the prediction's most similar prototype loses."""

    images: int
    highlighted: float
    other: float
    highlighted_matters_more: float
    """The share of images."""


@dataclass(frozen=True)
class Probes:
    """None where the images or the model do not allow it."""

    images: int
    flipped: Change
    compressed: Change
    skin_of_another_class: Change | None
    skin_of_its_class: Change | None
    covering: Covering | None
