"""Makes one clinic's images look like many: other distances, lights, frames and stickers."""

import math

import torch
from torch import Tensor, nn

from ml.augmentation import jitter_colours

_FARTHEST, _NEAREST = 0.5, 2.2
_FRAMED_SHARE, _STICKERED_SHARE = 0.45, 0.15
# Pictures are 4:3 before they are squeezed, so what was round is higher than wide.
_ASPECT = 0.75


def elsewhere(pixels: Tensor, lesion: Tensor, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """Change `pixels` (B, S, S, 3) and their `lesion` shares (B, S, S) alike."""

    def between(low: float, high: float, *shape: int) -> Tensor:
        values = low + (high - low) * torch.rand(len(pixels), *shape, generator=random)
        return values.to(pixels.device)

    axis = torch.linspace(-1, 1, lesion.shape[1], device=pixels.device)
    places = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)
    zoom = between(math.log(_FARTHEST), math.log(_NEAREST), 1, 1, 1).exp()
    mirror = between(-1, 1, 1, 1, 2).sign()
    sources = places * mirror / zoom + between(-0.15, 0.15, 1, 1, 2)
    both = torch.cat([pixels, lesion[..., None]], dim=-1).permute(0, 3, 1, 2)
    both = nn.functional.grid_sample(both, sources, padding_mode="reflection", align_corners=True)
    pixels, lesion = both[:, :3].permute(0, 2, 3, 1), both[:, 3]

    # Beyond the picture's edge, its mirror image serves as skin, with any lesion painted over.
    skin = (lesion == 0)[..., None]
    tone = (pixels * skin).sum((1, 2), keepdim=True) / skin.sum((1, 2), keepdim=True).clamp_min(1)
    beyond = (sources.abs().amax(-1) > 1).float()
    echo = nn.functional.max_pool2d(lesion * beyond, 13, 1, 6)
    echo = nn.functional.avg_pool2d(echo, 7, 1, 3, count_include_pad=False) * beyond
    pixels, lesion = pixels.lerp(tone, echo[..., None]), lesion * (1 - beyond)

    def distance_from(centre: Tensor) -> Tensor:
        distances: Tensor = ((places - centre) * axis.new_tensor([1, _ASPECT])).norm(dim=-1)
        return distances

    angle = between(0, 2 * math.pi, 1, 1)
    sticker = distance_from(torch.stack([angle.cos(), angle.sin()], -1)) < between(0.2, 0.5, 1, 1)
    sticker &= (between(0, 1, 1, 1) < _STICKERED_SHARE) & (lesion == 0)
    pixels = torch.where(sticker[..., None], between(0, 255, 1, 1, 3), pixels)
    pixels = jitter_colours(pixels * between(0.8, 1.2, 1, 1, 3), 0.35, 0.04, random)

    radius = between(0.65, 1.2, 1, 1) + 9 * (between(0, 1, 1, 1) > _FRAMED_SHARE)
    past_the_lens = distance_from(between(-0.08, 0.08, 1, 1, 2)) - radius
    shade = (past_the_lens / between(0.005, 0.07, 1, 1)).sigmoid()
    return pixels.lerp(between(0, 30, 1, 1, 1), shade[..., None]), lesion * (shade < 0.7)
