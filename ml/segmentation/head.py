import torch
from torch import Tensor, nn

from ml.settings import OUTLINING

SIDE = 64
"""Of the pixels that the head is given, and of the map that it gives."""


def _layer(before: int, after: int, size: int = 3, dilation: int = 1) -> nn.Module:
    # Group statistics, so that a handful of new masks cannot upset them.
    convolution = nn.Conv2d(before, after, size, padding=size // 2 * dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.GroupNorm(4, after), nn.ReLU())


class Head(nn.Module):
    """The features say what is lesion, and the pixels say where its edge runs."""

    feature_mean: Tensor
    feature_spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("feature_mean", torch.zeros(OUTLINING.channels))
        self.register_buffer("feature_spread", torch.ones(OUTLINING.channels))
        self.narrow = _layer(OUTLINING.channels, 96, size=1)
        self.context = nn.ModuleList(_layer(96, 96, dilation=each) for each in (1, 2, 4))
        self.coarse = _layer(96, 32, size=1)
        self.pixels = nn.Conv2d(12, 16, 3, padding=1)
        self.fine = nn.Sequential(_layer(48, 32), _layer(32, 32), nn.Conv2d(32, 4, 3, padding=1))
        self.to(memory_format=torch.channels_last)

    def forward(self, features: Tensor, pixels: Tensor) -> Tensor:
        """Log odds of lesion (B, SIDE, SIDE), from (B, L, C) and (B, SIDE, SIDE, 3)."""
        mean, spread = self.feature_mean.to(features), self.feature_spread.to(features)
        cells = ((features - mean) / spread).unflatten(1, (OUTLINING.grid.side, -1))
        maps = self.narrow(cells.permute(0, 3, 1, 2))
        for layer in self.context:
            maps = maps + layer(maps)
        maps = nn.functional.interpolate(self.coarse(maps), scale_factor=2, mode="bilinear")

        # Against the image's own colour and contrast, which differ from clinic to clinic.
        colours = pixels.permute(0, 3, 1, 2).float()
        colours = colours - colours.mean((2, 3), keepdim=True)
        colours = colours / (colours.std((1, 2, 3), keepdim=True) + 8)
        details = self.pixels(nn.functional.pixel_unshuffle(colours, 2)).relu()
        odds = self.fine(torch.cat([maps.to(details), details], dim=1))
        return nn.functional.pixel_shuffle(odds, 2)[:, 0].float()
