"""One factory for every pretrained network."""

from typing import Any

import huggingface_hub
import timm
import torch
from torch import Tensor, nn

from ml.errors import InputError
from ml.settings import Architecture, Encoder

_WEIGHTS_FILE = "model.safetensors"


class Backbone(nn.Module):
    """Pixels (B, H, W, 3), from 0 to 255, to features (B, cells, channels)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, encoder: Encoder, *, pretrained: bool = True) -> None:
        super().__init__()
        self.encoder = encoder
        architecture = encoder.architecture
        options: dict[str, Any] = {}
        if architecture.blocks:
            options["img_size"] = encoder.pixels // encoder.windows
        if pretrained:
            options["pretrained_cfg_overlay"] = {"file": weights_file(architecture)}
        self.body: Any = timm.create_model(
            architecture.weights, pretrained, num_classes=0, **options
        )
        self.body.to(memory_format=torch.channels_last)
        config: Any = self.body.pretrained_cfg
        for name, key in (("mean", "mean"), ("spread", "std")):
            values = 255 * torch.tensor(config[key])
            self.register_buffer(name, values, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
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


def weights_file(architecture: Architecture) -> str:
    """The weights from the hub's cache. The network is touched only when they are not there."""
    repository = f"timm/{architecture.weights}"
    cached = huggingface_hub.try_to_load_from_cache(repository, _WEIGHTS_FILE)
    if isinstance(cached, str):
        return cached
    try:
        return huggingface_hub.hf_hub_download(repository, _WEIGHTS_FILE)
    except Exception as error:
        raise InputError(
            f"The pretrained weights of {architecture.title} are not on this machine, and could "
            f"not be downloaded from huggingface.co/{repository} ({type(error).__name__}). "
            "Connect to the network once, or copy the Hugging Face cache from a machine that has "
            "them, then try again."
        ) from error
