"""The ways to turn a tile into a vector."""

from dataclasses import dataclass
from typing import cast

from ml.settings import BackboneName, Encoder


@dataclass(frozen=True)
class Method:
    title: str
    description: str
    encoder: Encoder | None
    """None is the autoencoder."""
    epochs: int
    rate: float
    batch_size: int

    @property
    def pixels(self) -> int:
        return self.encoder.pixels if self.encoder else _PAPER_PIXELS

    @property
    def is_frozen(self) -> bool:
        return bool(self.encoder and self.encoder.frozen)


_PAPER_PIXELS = 128
FROZEN = Encoder("dinov2", frozen=True, size=84, windows=1, blocks=(3, 5, 7, 9))
SKIN = Encoder("dinov2", frozen=True, size=42, windows=1, blocks=(2, 4))


def _fine_tuned(backbone: str) -> Method:
    encoder = Encoder(cast(BackboneName, backbone), False, _PAPER_PIXELS, windows=1, blocks=())
    words = "As in the paper: trained whole to tell a tile's diagnosis. Hours without a GPU."
    return Method(encoder.architecture.title, words, encoder, 50, 1e-5, 32)


DEFAULT_METHOD = "quick"
METHODS = {
    DEFAULT_METHOD: Method(
        "Quick", "A frozen DINOv2-S and a small trained head. Minutes.", FROZEN, 6, 1e-3, 128
    ),
    "vgg16": _fine_tuned("vgg16"),
    "efficientnet_b0": _fine_tuned("efficientnet_b0"),
    "autoencoder": Method(
        "Autoencoder",
        "As in the paper: learns to redraw tiles, with no labels.",
        None,
        50,
        1e-3,
        32,
    ),
}
