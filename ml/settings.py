"""The settings that every kind of network shares, as typed data."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ml.errors import InputError
from ml.grid import Grid


def setting(title: str, description: str, **bounds: float) -> Any:
    """A field with the words that a form shows for it, and bounds in pydantic's terms."""
    return field(metadata={"title": title, "description": description, **bounds})


@dataclass(frozen=True)
class Architecture:
    title: str
    weights: str
    """timm's name for it."""
    stride: int
    channels: int
    blocks: int = 0
    """Transformer blocks; none in a convolutional network."""


BACKBONES = {
    "dinov2": Architecture("DINOv2-S", "vit_small_patch14_dinov2.lvd142m", 14, 384, blocks=12),
    "resnet18": Architecture("ResNet-18", "resnet18.tv_in1k", 32, 512),
}


@dataclass(frozen=True)
class Encoder:
    backbone: Literal["dinov2", "resnet18"] = setting(
        "Backbone", "The pretrained network that turns pixels into features."
    )
    frozen: bool = setting(
        "Frozen", "Leave the backbone as it is, so that each image goes through it only once."
    )
    size: int = setting(
        "Image size", "Pixels along each side, rounded to whole cells.", ge=28, le=896
    )
    windows: int = setting(
        "Windows along a side",
        "Each is encoded alone, and sees nothing around it. 1 is the whole image.",
        ge=1,
        le=16,
    )
    blocks: tuple[int, ...] = setting(
        "Blocks", "The transformer blocks whose outputs are joined, from 1. Empty is the last."
    )

    def __post_init__(self) -> None:
        count = self.architecture.blocks
        if count and not all(1 <= block <= count for block in self.blocks):
            raise InputError(f"encoder.blocks: {self.architecture.title} has blocks 1 to {count}.")

    @property
    def architecture(self) -> Architecture:
        return BACKBONES[self.backbone]

    @property
    def held_still(self) -> "Encoder":
        return replace(self, frozen=True)

    @property
    def grid(self) -> Grid:
        window_side = max(1, round(self.size / self.windows / self.architecture.stride))
        return Grid(window_side * self.windows, window_side if self.windows > 1 else None)

    @property
    def pixels(self) -> int:
        return self.grid.side * self.architecture.stride

    @property
    def joined_blocks(self) -> list[int]:
        count = self.architecture.blocks
        return sorted(set(self.blocks or [count])) if count else []

    @property
    def channels(self) -> int:
        return self.architecture.channels * max(1, len(self.joined_blocks))


Schedule = Literal["constant", "steps", "one-cycle"]
