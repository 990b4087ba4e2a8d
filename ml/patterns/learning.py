"""Training a tile network, and embedding with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ml.device import Compute, sent
from ml.fit import Checkpoints, Group, Outcome, Phase, adam, fit
from ml.metrics import Floats, Integers
from ml.patterns.methods import Method
from ml.patterns.networks import Diagnosing, TileNetwork, network_for
from ml.progress import Report, Stage
from ml.shuffling import Shuffle

PATIENCE, ZOOM = 3, 0.2
_CHUNK = 128
_LEAST_STEPS = 20


def turned_and_zoomed(tiles: Tensor, random: torch.Generator) -> Tensor:
    """Flips, quarter turns and zoom, for pixels (B, S, S, 3)."""
    signs = torch.randint(2, (len(tiles), 2), generator=random) * 2 - 1
    zoom = 1 + ZOOM * (2 * torch.rand(len(tiles), 1, generator=random) - 1)
    matrices = torch.diag_embed(signs / zoom)
    swapped = torch.rand(len(tiles), 1, 1, generator=random) < 0.5
    matrices = nn.functional.pad(torch.where(swapped, matrices.flip(1), matrices), (0, 1))
    planes = tiles.permute(0, 3, 1, 2).float()
    places = nn.functional.affine_grid(sent(matrices, planes.device), list(planes.shape), False)
    moved = nn.functional.grid_sample(
        planes, places, padding_mode="reflection", align_corners=False
    )
    return moved.permute(0, 2, 3, 1)


@dataclass(frozen=True)
class Tiles:
    """Some `rows` of tiles, as batches."""

    method: Method
    inputs: np.ndarray
    labels: Integers
    rows: Integers
    compute: Compute

    def _shuffle(self) -> Shuffle:
        least = _LEAST_STEPS if self.method.is_frozen else 1
        return Shuffle(len(self.rows), self.method.batch_size, least)

    def __len__(self) -> int:
        return len(self._shuffle())

    def batch(self, rows: Integers) -> tuple[Tensor, Tensor]:
        inputs, labels = (torch.from_numpy(each[rows]) for each in (self.inputs, self.labels))
        return sent(inputs, self.compute.device).float(), sent(labels, self.compute.device)

    def epoch(self, random: torch.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        for places in self._shuffle().epoch(random):
            inputs, labels = self.batch(self.rows[places.numpy()])
            yield inputs if self.method.is_frozen else turned_and_zoomed(inputs, random), labels


def train_network(
    train: Tiles, val: Tiles, class_count: int, seed: int, report: Report, saves: Checkpoints | None
) -> TileNetwork:
    """It stops on the loss on `val`, if that has any tiles."""
    method, compute = train.method, train.compute
    torch.manual_seed(seed)
    network = network_for(method, class_count)
    if isinstance(network, Diagnosing):
        counts = np.bincount(train.labels[train.rows], minlength=class_count)
        network.class_weights.copy_(torch.from_numpy(1 / counts.clip(min=1)))
    # Mixed, because a batch's loss is a mean weighted within the batch.
    mixed = np.random.default_rng(0).permutation(val.rows)
    mixed = mixed[np.isin(val.labels[mixed], train.labels[train.rows])]

    @torch.no_grad()
    def validate(_epoch: int, _random: torch.Generator) -> Outcome:
        if not len(mixed):
            return Outcome({})
        with compute.autocast():
            losses = [sum(network(val.batch(rows)).values()) for rows in _chunks(mixed)]
        loss = float(sum(losses)) / len(losses)
        return Outcome({"validation_loss": loss}, merit=-loss)

    groups, optimizer = (
        [Group(list(network.parameters()), method.rate)],
        adam(decoupled_decay=False),
    )
    name = "Learning from the tiles"
    phase = Phase(name, method.epochs, groups, "constant", optimizer, validate, patience=PATIENCE)
    fit(network, train, [phase], compute=compute, seed=seed, report=report, checkpoints=saves)
    return network


@torch.no_grad()
def embed(network: TileNetwork, inputs: np.ndarray, compute: Compute, stage: Stage) -> Floats:
    """Unit vectors."""
    parts = []
    for rows in _chunks(np.arange(len(inputs))):
        with compute.autocast():
            vectors = network.embed(torch.from_numpy(inputs[rows]).to(compute.device).float())
        parts.append(nn.functional.normalize(vectors.float()).cpu())
        stage.advance(len(rows))
    return torch.cat(parts).numpy()


def _chunks(rows: Integers) -> list[Integers]:
    return np.array_split(rows, -(-len(rows) // _CHUNK))
