"""The plain classifier that tuning leaves behind. It teaches prototypes, and never predicts."""

from collections.abc import Mapping

from torch import Tensor, nn

from ml.device import sent
from ml.prototypes.network import is_seen

# So that an image keeps some cells, even if all of them are to be ignored.
_LEAST_HEEDED = 1e-3


def black_box_points(
    features: Tensor, tuned: Mapping[str, Tensor], background: Tensor | None = None
) -> Tensor | None:
    """(B, K), from the mean of the `features` (B, L, C) that are neither blank nor `background`.

    None if nothing was tuned.
    """
    if "last_layer.weight" not in tuned:
        return None
    heeded = is_seen(features).float()
    if background is not None:
        heeded *= (1 - background).clamp_min(_LEAST_HEEDED)
    means = (nn.functional.normalize(heeded, p=1, dim=1)[:, None] @ features.float())[:, 0]
    weight, bias = (
        sent(tuned[f"last_layer.{name}"].float(), means.device) for name in ("weight", "bias")
    )
    return nn.functional.linear(means, weight, bias)
