"""Networks whose `embed` gives a tile's vector, and whose call gives their loss."""

import itertools

import torch
from torch import Tensor, nn

from ml.backbones import Backbone, hub_weights
from ml.patterns.methods import Method

HIDDEN = 128
_AUTOENCODER_WIDTHS = (3, 16, 32, 64, 64, 32)


class Diagnosing(nn.Module):
    """The vector is the layer before the classifier."""

    class_weights: Tensor

    def __init__(self, body: nn.Module, width: int, class_count: int) -> None:
        super().__init__()
        self.body, self.classifier = body, nn.Linear(width, class_count)
        self.register_buffer("class_weights", torch.ones(class_count))

    def embed(self, tiles: Tensor) -> Tensor:
        vectors: Tensor = self.body(tiles)
        return vectors.mean(1) if vectors.dim() == 3 else vectors

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        tiles, labels = batch
        points = self.classifier(self.embed(tiles)).float()
        return {"cross_entropy": nn.functional.cross_entropy(points, labels, self.class_weights)}


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = list(itertools.pairwise(_AUTOENCODER_WIDTHS))
        down = [(nn.Conv2d(a, b, 4, 2, 1), nn.GELU()) for a, b in steps]
        up = [(nn.GELU(), nn.ConvTranspose2d(b, a, 4, 2, 1)) for a, b in reversed(steps)]
        self.down = nn.Sequential(*itertools.chain(*down))[:-1]
        self.up = nn.Sequential(*itertools.chain(*up))[1:]

    def embed(self, tiles: Tensor) -> Tensor:
        code: Tensor = self.down(self._scaled(tiles))
        return code.flatten(1)

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        tiles = self._scaled(batch[0])
        return {"squared_error": nn.functional.mse_loss(self.up(self.down(tiles)).float(), tiles)}

    @staticmethod
    def _scaled(tiles: Tensor) -> Tensor:
        return tiles.permute(0, 3, 1, 2) / 127.5 - 1


type TileNetwork = Diagnosing | Autoencoder


def network_for(method: Method, class_count: int, *, pretrained: bool = True) -> TileNetwork:
    encoder = method.encoder
    if encoder is None:
        return Autoencoder()
    if encoder.frozen:
        scaling = nn.BatchNorm1d(encoder.channels, affine=False)
        head = nn.Sequential(scaling, nn.Linear(encoder.channels, HIDDEN), nn.ReLU())
        return Diagnosing(head, HIDDEN, class_count)
    weights = hub_weights(encoder.architecture) if pretrained else None
    return Diagnosing(Backbone(encoder, weights), encoder.channels, class_count)
