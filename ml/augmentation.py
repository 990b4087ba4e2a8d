"""Random changes to whole batches."""

import math

import torch
from torch import Tensor

from ml.device import sent
from ml.settings import PixelChanges

_LUMA = torch.tensor([0.299, 0.587, 0.114])
_RGB_TO_YIQ = torch.stack(
    [_LUMA, torch.tensor([0.596, -0.274, -0.322]), torch.tensor([0.211, -0.523, 0.312])]
)


def augment(
    pixels: Tensor, changes: PixelChanges, random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Changed `pixels` (B, H, W, 3), and the flips that their masks must follow."""
    flips = (torch.rand(len(pixels), 2, generator=random) < 0.5) & changes.flips
    return jitter_colours(flip(pixels, flips), changes.jitter, changes.hue, random), flips


def flip(grids: Tensor, flips: Tensor) -> Tensor:
    """Mirror `grids` (B, H, W, …) top to bottom and left to right where `flips` (B, 2) says."""
    axes = [[axis for axis, wanted in enumerate(row) if wanted] for row in flips.tolist()]
    return torch.stack([grid.flip(dims) for grid, dims in zip(grids, axes, strict=True)])


def jitter_colours(pixels: Tensor, strength: float, hue: float, random: torch.Generator) -> Tensor:
    """Vary brightness, contrast, saturation and hue of `pixels` (B, H, W, 3), from 0 to 255.

    All four are linear in RGB, so they fold into one matrix and one offset an image.
    """
    draws = torch.rand(4, len(pixels), 1, 1, generator=random) * 2 - 1
    brightness, contrast, saturation = 1 + strength * draws[:3]
    angle = (2 * math.pi * hue * draws[3]).flatten()

    turn = torch.eye(3).repeat(len(pixels), 1, 1)
    turn[:, 1, 1] = turn[:, 2, 2] = angle.cos()
    turn[:, 1, 2], turn[:, 2, 1] = -angle.sin(), angle.sin()
    saturate = saturation * torch.eye(3) + (1 - saturation) * _LUMA
    matrix = brightness * contrast * (_RGB_TO_YIQ.inverse() @ turn @ _RGB_TO_YIQ @ saturate)

    flat = pixels.flatten(1, 2).float()
    grey = flat.mean(dim=1, keepdim=True) @ sent(_LUMA, flat.device)[:, None]
    offset = sent(brightness * (1 - contrast), flat.device) * grey
    changed = torch.baddbmm(offset, flat, sent(matrix.mT, flat.device))
    return changed.clamp_(0, 255).view(pixels.shape)
