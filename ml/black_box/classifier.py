import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from ml.black_box.recipe import BlackBoxRecipe
from ml.cards import read_card, write_card
from ml.inputs import Inputs
from ml.metrics import Floats
from ml.networks import load_network, save_network
from ml.samples import File


class Network(nn.Module):
    def __init__(self, inputs: Inputs, class_count: int, *, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = inputs.part_to_train(pretrained=pretrained)
        self.last_layer = nn.Linear(inputs.encoder.channels, class_count)

    def forward(self, inputs: Tensor) -> Tensor:
        """Each class's points (B, K)."""
        pooled = self.backbone(inputs).float().mean(1)
        with torch.autocast(pooled.device.type, enabled=False):
            points: Tensor = self.last_layer(pooled)
        return points


@dataclass(frozen=True)
class Classifier:
    network: Network
    inputs: Inputs

    @torch.no_grad()
    def points(self, images: Sequence[File], at_once: int = 1) -> Floats:
        """(B, K). Rounding depends on the batch, so what is shown is worked out alone."""
        with self.inputs.compute.autocast():
            chunks = itertools.batched(images, at_once)
            parts = [self.network(self.inputs.load(chunk)) for chunk in chunks]
        return torch.cat(parts).cpu().numpy()


def save_classifier(
    classifier: Classifier,
    recipe: BlackBoxRecipe,
    classes: Sequence[str],
    bundle: Path,
    scale: float | None = None,
) -> None:
    """Calibration's `scale` goes into its last layer."""
    for parameter in classifier.network.last_layer.parameters():
        parameter.detach().mul_(scale or 1)
    write_card(bundle, {"recipe": asdict(recipe), "classes": classes, "scale": scale})
    save_network(classifier.network, bundle)


def load_classifier(bundle: Path, inputs: Inputs) -> Classifier:
    network = Network(inputs, len(read_card(bundle)["classes"]), pretrained=False)
    return Classifier(load_network(network, bundle, inputs.compute), inputs)
