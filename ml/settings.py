"""The settings that every kind of network shares, as typed data."""

from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from typing import Any, Literal, get_args

from ml.errors import InputError
from ml.grid import Grid


def setting(title: str, description: str, default: Any = MISSING, **bounds: float) -> Any:
    """A field with the words that a form shows for it, and bounds in pydantic's terms."""
    return field(default=default, metadata={"title": title, "description": description, **bounds})


@dataclass(frozen=True)
class Architecture:
    title: str
    weights: str
    """timm's name for it."""
    stride: int
    channels: int
    training_mb: int
    """What the gradients need kept of one 224×224 image, in bfloat16."""
    training_ms: int
    """For one such image, on two CPU cores with bfloat16."""
    blocks: int = 0
    """Transformer blocks; none in a convolutional network."""


BACKBONES = {
    "resnet18": Architecture("ResNet-18", "resnet18.tv_in1k", 32, 512, 12, 17),
    "resnet50": Architecture("ResNet-50", "resnet50.tv_in1k", 32, 2048, 44, 55),
    "efficientnet_b3": Architecture(
        "EfficientNet-B3", "efficientnet_b3.ra2_in1k", 32, 1536, 85, 70
    ),
    "densenet169": Architecture("DenseNet-169", "densenet169.tv_in1k", 32, 1664, 79, 65),
    "vgg16": Architecture("VGG-16", "vgg16.tv_in1k", 16, 512, 42, 120),
    "dinov2": Architecture("DINOv2-S", "vit_small_patch14_dinov2.lvd142m", 14, 384, 48, 80, 12),
}
_ARCHITECTURES = BACKBONES | {  # For tiles only.
    "efficientnet_b0": Architecture("EfficientNet-B0", "efficientnet_b0.ra_in1k", 32, 1280, 42, 35)
}
BackboneName = Literal["resnet18", "resnet50", "efficientnet_b3", "densenet169", "vgg16", "dinov2"]


@dataclass(frozen=True)
class Encoder:
    backbone: BackboneName = setting(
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
    weights: str = ""
    """The SHA-256 of a file that the user named. Empty takes the weights from the hub."""

    def __post_init__(self) -> None:
        count = self.architecture.blocks
        if count and not all(1 <= block <= count for block in self.blocks):
            raise InputError(f"encoder.blocks: {self.architecture.title} has blocks 1 to {count}.")

    @property
    def architecture(self) -> Architecture:
        return _ARCHITECTURES[self.backbone]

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


OUTLINING = Encoder("dinov2", frozen=True, size=224, windows=1, blocks=(3, 6, 12))
"""What automatic outlines are made from."""


@dataclass(frozen=True)
class PixelChanges:
    flips: bool = setting("Flips", "Mirror images at random. Not with a frozen backbone.")
    jitter: float = setting(
        "Colour jitter", "Of brightness, contrast and saturation. Likewise.", ge=0, le=1
    )
    hue: float = setting("Hue jitter", "As a share of the colour wheel. Likewise.", ge=0, le=0.5)

    def check(self, encoder: Encoder) -> None:
        if encoder.frozen and (self.flips or self.jitter or self.hue):
            raise InputError("A frozen backbone sees each image once. Turn off flips and jitter.")


Schedule = Literal["constant", "steps", "one-cycle"]


def rebuild[Settings](kind: type[Settings], data: dict[str, Any]) -> Settings:
    """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
    assert is_dataclass(kind)
    types = {each.name: each.type for each in fields(kind)}

    def value_of(part: Any, value: Any) -> Any:
        if isinstance(value, dict):
            return rebuild(next(iter(get_args(part)), part), value)  # Of `Part | None` too.
        return tuple(value) if isinstance(value, list) else value

    return kind(**{name: value_of(types[name], value) for name, value in data.items()})
