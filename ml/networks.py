"""A trained network's weights in its bundle."""

from pathlib import Path

import safetensors.torch
from torch import nn

from ml.device import Compute

NETWORK_FILE = "network.safetensors"


def save_network(network: nn.Module, bundle: Path) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    safetensors.torch.save_file(tensors, bundle / NETWORK_FILE)


def load_network[Network: nn.Module](network: Network, bundle: Path, compute: Compute) -> Network:
    network.load_state_dict(safetensors.torch.load_file(bundle / NETWORK_FILE))
    return network.to(compute.device).eval()
