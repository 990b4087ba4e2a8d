"""One factory for every pretrained network."""

from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors
import timm
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ml.device import pieces_to_fit
from ml.errors import InputError
from ml.settings import Architecture, Encoder
from ml.winograd import speed_up

_WEIGHTS_FILE = "model.safetensors"


class Backbone(nn.Module):
    """Pixels (B, H, W, 3), from 0 to 255, to features (B, cells, channels)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, encoder: Encoder, weights: Path | None) -> None:
        """With no `weights`, the caller must load a saved state."""
        super().__init__()
        self.encoder = encoder
        self.body: Any = _body(encoder, weights).to(memory_format=torch.channels_last)
        speed_up(self.body)
        config: Any = self.body.pretrained_cfg
        for name, key in (("mean", "mean"), ("spread", "std")):
            values = 255 * torch.tensor(config[key])
            self.register_buffer(name, values, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        learns = torch.is_grad_enabled() and next(self.body.parameters()).requires_grad
        is_mixed = torch.is_autocast_enabled(pixels.device.type)
        pieces = pieces_to_fit(self.encoder, pixels, is_mixed=is_mixed) if learns else 1
        if pieces == 1:
            return self._cells(pixels)
        # Each piece is worked out again for its gradients, so only one is in memory at a time.
        parts = pixels.tensor_split(pieces)
        return torch.cat([checkpoint(self._cells, part, use_reentrant=False) for part in parts])

    def _cells(self, pixels: Tensor) -> Tensor:
        across = self.encoder.windows
        normalised = ((pixels - self.mean) / self.spread).to(next(self.body.parameters()).dtype)
        windows = normalised.unflatten(1, (across, -1)).unflatten(3, (across, -1)).transpose(2, 3)
        maps = self._feature_maps(windows.flatten(0, 2).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        cells: Tensor = maps.unflatten(0, (-1, across, across)).transpose(2, 3).flatten(1, 4)
        return cells

    def _feature_maps(self, windows: Tensor) -> Tensor:
        if not self.encoder.joined_blocks:
            maps: Tensor = self.body.forward_features(windows)
            return maps
        indices = [block - 1 for block in self.encoder.joined_blocks]
        outputs = self.body.forward_intermediates(
            windows, indices=indices, norm=True, stop_early=True, intermediates_only=True
        )
        return torch.cat(outputs, dim=1)


def _body(encoder: Encoder, weights: Path | None) -> Any:
    architecture = encoder.architecture
    options: dict[str, Any] = {}
    if architecture.blocks:
        options["img_size"] = encoder.pixels // encoder.windows
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(weights)}
    try:
        body: Any = timm.create_model(architecture.weights, bool(weights), num_classes=0, **options)
    except (RuntimeError, KeyError, ValueError, AssertionError) as error:
        if not encoder.weights:
            raise
        raise _misfit(architecture, "its tensors have other shapes") from error
    if isinstance(body, timm.models.VGG):
        # The paper stops before the last pooling, at 14×14 cells.
        body.features = body.features[:-1]
        body.set_submodule("pre_logits", nn.Identity())
    if weights:
        # timm leaves whatever a file lacks at random, and says nothing.
        with safetensors.safe_open(weights, "pt") as file:
            missing = body.state_dict().keys() - file.keys()
        if needed := sorted(name for name in missing if "num_batches_tracked" not in name):
            raise _misfit(architecture, f"it lacks {len(needed)} tensors, such as {needed[0]}")
    return body


def _misfit(architecture: Architecture, cause: str) -> InputError:
    return InputError(
        f"The weights file does not fit {architecture.title}: {cause}. It must name its tensors "
        f"as huggingface.co/timm/{architecture.weights} does."
    )


def hub_weights(architecture: Architecture) -> Path:
    """The weights from the hub's cache. The network is touched only when they are not there."""
    repository = f"timm/{architecture.weights}"
    cached = huggingface_hub.try_to_load_from_cache(repository, _WEIGHTS_FILE)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _WEIGHTS_FILE))
    except Exception as error:
        raise InputError(
            f"The pretrained weights of {architecture.title} are not on this machine, and could "
            f"not be downloaded from huggingface.co/{repository} ({type(error).__name__}). "
            "Connect to the network once, copy the Hugging Face cache from a machine that has "
            "them, or name a weights file, then try again."
        ) from error
