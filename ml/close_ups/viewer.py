"""A transformer that reads only the tokens of a close-up that show something."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ml.close_ups.settings import CloseUps
from ml.inputs import Inputs

LEAST_SHOWN = 0.25
"""A token with less of its square shown is left out."""


class Viewer(nn.Module):
    def __init__(self, plain: Inputs, settings: CloseUps) -> None:
        super().__init__()
        encoder = replace(plain.encoder, size=settings.size)
        self.backbone, self._views = plain.new_backbone(encoder), settings.views
        self.side, self.pixels, self._joined = (
            encoder.grid.side,
            encoder.pixels,
            encoder.joined_blocks,
        )
        del self.backbone.body.blocks[self._joined[-1] :]

    @property
    def blocks(self) -> nn.Sequential:
        blocks: nn.Sequential = self.backbone.body.blocks
        return blocks

    def forward(self, close_ups: Tensor, tokens: Tensor) -> Tensor:
        """Features (B, T, C) of the `tokens` (B, T) of `close_ups` (B, 4, pixels, pixels)."""
        body, colours, opacity = self.backbone.body, close_ups[:, :3], close_ups[:, 3:] / 255
        mean, spread = self.backbone.mean[:, None, None], self.backbone.spread[:, None, None]
        # What is blanked comes out as zero, which is ImageNet's mean colour.
        patches = body.patch_embed((colours - mean * opacity) / spread) + body.pos_embed[:, 1:]
        summary = (body.cls_token + body.pos_embed[:, :1]).expand(len(tokens), -1, -1)
        state, outputs = torch.cat([summary, patches.take_along_dim(tokens[..., None], 1)], 1), []
        for number, block in enumerate(self.blocks, 1):
            state = block(state)
            if number in self._joined:
                outputs.append(body.norm(state[:, 1:]))
        return torch.cat(outputs, dim=-1)

    def shown(self, close_ups: Tensor) -> Tensor:
        """(B, side²): how much of each token's square is not blanked."""
        return nn.functional.adaptive_avg_pool2d(close_ups[:, 3], self.side).flatten(1) / 255

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """One close-up's tokens (T,), and their features (T, C) as a mean over the views."""
        close_up = pixels.permute(2, 0, 1)[None].float()
        close_up = nn.functional.interpolate(close_up, self.pixels, mode="bilinear")
        shown = self.shown(close_up)[0]
        tokens = (shown >= shown.max().clamp(max=LEAST_SHOWN)).nonzero()[:, 0]
        numbers = torch.arange(self.side**2, device=pixels.device).view(self.side, -1)
        views = range(self._views)
        turned = torch.cat([_turned(close_up, view) for view in views])
        moved_to = torch.stack([_turned(numbers, view).flatten().argsort() for view in views])
        return tokens, self(turned, moved_to[:, tokens]).float().mean(0)


def _turned(squares: Tensor, view: int) -> Tensor:
    """The eight symmetries of a square, in an order that spreads the first few apart."""
    squares = squares.rot90((0, 1, 2, 3, 1, 2, 3, 0)[view], (-2, -1))
    return squares.flip(-1) if view % 2 else squares
