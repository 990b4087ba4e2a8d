import torch
from torch import Tensor, nn

from ml.prototypes.pooling import BLANK
from ml.prototypes.recipes import Recipe


class PrototypeNetwork(nn.Module):
    """The paper's f and its prototypes. A frozen backbone is no part of it: `Inputs` has that."""

    feature_mean: Tensor
    feature_spread: Tensor

    def __init__(self, recipe: Recipe, backbone: nn.Module, prototype_count: int) -> None:
        super().__init__()
        encoder, head = recipe.encoder, recipe.head
        self.backbone, self._has_blanks = backbone, bool(recipe.close_ups)
        # A 1×1 convolution is a linear layer applied to each cell.
        self.add_on = nn.ModuleDict(
            {
                "hidden": nn.Linear(encoder.channels, head.depth),
                "out": nn.Linear(head.depth, head.depth),
            }
        )
        for name, parameter in self.add_on.named_parameters():
            if name.endswith("weight"):
                nn.init.kaiming_normal_(parameter, mode="fan_out", nonlinearity="relu")
            else:
                nn.init.zeros_(parameter)
        self.prototypes = nn.Parameter(torch.rand(prototype_count, head.depth))
        self.register_buffer("feature_mean", torch.zeros(encoder.channels))
        self.register_buffer("feature_spread", torch.ones(encoder.channels))

    def standardise_by(self, features: Tensor) -> None:
        seen = features[is_seen(features)] if self._has_blanks else features.flatten(0, 1)
        spread, mean = torch.std_mean(seen.float(), dim=0)
        self.feature_mean.copy_(mean)
        self.feature_spread.copy_(spread.clamp_min(1e-3))

    def embed(self, features: Tensor) -> Tensor:
        """The add-on layers: (…, C) to float32 (…, D)."""
        if not self._has_blanks:
            return self._add_on(features)
        seen = is_seen(features)
        if not features.is_cpu:  # Picking cells out would wait for the device to count them.
            return self._add_on(features).masked_fill(~seen[..., None], BLANK)
        cells = self.prototypes.new_full((*seen.shape, self.prototypes.shape[1]), BLANK)
        return cells.index_put_((seen,), self._add_on(features[seen])) if seen.any() else cells

    def _add_on(self, features: Tensor) -> Tensor:
        hidden = dict(self.add_on["hidden"].named_parameters())
        # Standardising the layer's weights is far less work than standardising every cell.
        weight = hidden["weight"] / self.feature_spread
        bias = hidden["bias"] - (weight * self.feature_mean).sum(1)
        scores: Tensor = self.add_on["out"](_linear(features, weight, bias).relu())
        return scores.float().sigmoid()


def is_seen(features: Tensor) -> Tensor:
    """Of `features` (…, C), those that are not blank. A few channels are enough to tell."""
    return features[..., :8].any(-1)


def _linear(features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if features.dtype != torch.float32 or not features.is_cpu:
        return nn.functional.linear(features, weight, bias)
    # In float32 on a CPU, the same sums as a convolution can be twice as fast.
    column = features.reshape(1, -1, 1, features.shape[-1]).permute(0, 3, 1, 2)
    sums = nn.functional.conv2d(column, weight[..., None, None], bias)
    return sums.permute(0, 2, 3, 1).reshape(*features.shape[:-1], -1)
