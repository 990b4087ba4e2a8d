"""A trained network's weights in its bundle."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
from torch import Tensor, nn

from ml.cards import NETWORK_FILE
from ml.device import Compute

_TUNED = "tuned."


def save_network(network: nn.Module, bundle: Path, tuned: Mapping[str, Tensor] = {}) -> None:
    """`tuned` are the changed tensors of a backbone that is no part of the network."""
    tensors = network.state_dict() | {_TUNED + name: tensor for name, tensor in tuned.items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    safetensors.torch.save_file(tensors, bundle / NETWORK_FILE)


def load_network[Network: nn.Module](network: Network, bundle: Path, compute: Compute) -> Network:
    network.load_state_dict(_read(bundle, tuned=False))
    return network.to(compute.device).eval()


def load_tuned(bundle: Path) -> dict[str, Tensor]:
    return _read(bundle, tuned=True)


def _read(bundle: Path, *, tuned: bool) -> dict[str, Tensor]:
    with safetensors.safe_open(bundle / NETWORK_FILE, "pt") as file:
        names = (name for name in file.offset_keys() if name.startswith(_TUNED) == tuned)
        return {name.removeprefix(_TUNED): file.get_tensor(name) for name in names}
