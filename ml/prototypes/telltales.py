"""Finds the windows in which the skin beside a lesion gives its class away.

A cell sees its whole window, so a lesion's cell can carry word of a sticker next to it past the
mask loss. A model that never trains on such cells cannot learn to listen for that.
"""

import itertools
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from ml.inputs import Inputs
from ml.samples import Sample

_FITTED_IMAGES = 600
_RIDGE = 0.1
_CHUNK = 32
# Of one lesion. Skin also echoes the lesion beside it, and with few images every window tells.
_MOST_HIDDEN = 0.5


def telltale_cells(
    inputs: Inputs, samples: Sequence[Sample], lesion_shares: Tensor, threshold: float
) -> Tensor:
    """(N, L): the lesion's cells in each window whose skin scores over `threshold` for its class.

    The score is a ridge regression from a window's mean skin features to 1 for the image's class
    and 0 for the others, with the classes weighted alike.
    """
    windows = torch.tensor(inputs.encoder.grid.window_numbers())
    membership = nn.functional.one_hot(windows).float()
    skin = (lesion_shares == 0).float()
    mixed = (skin @ membership > 0) & ((lesion_shares > 0).float() @ membership > 0)
    labels = torch.tensor([sample.label for sample in samples])[:, None].expand_as(mixed)

    def skin_means(rows: Sequence[int]) -> Iterator[Tensor]:
        for chunk in map(list, itertools.batched(rows, _CHUNK)):
            features = inputs.load([samples[row].image for row in chunk])
            weights = nn.functional.normalize(skin[chunk, None] * membership.T, p=1, dim=2)
            yield (weights.to(features) @ features).cpu()[mixed[chunk]].float()

    fitted = list(range(0, len(samples), max(1, len(samples) // _FITTED_IMAGES)))
    if len(labels[fitted][mixed[fitted]].unique()) < len(labels.unique()):
        return torch.zeros_like(skin, dtype=torch.bool)
    weights, bias = _ridge(torch.cat(list(skin_means(fitted))), labels[fitted][mixed[fitted]])

    scores = torch.cat([means @ weights + bias for means in skin_means(range(len(samples)))])
    own_scores = torch.zeros(mixed.shape)
    own_scores[mixed] = scores.gather(1, labels[mixed][:, None])[:, 0]

    areas = nn.functional.normalize(lesion_shares.nan_to_num(0) @ membership, p=1, dim=1)
    area_if_hidden = ((own_scores[:, None] >= own_scores[..., None]) * areas[:, None]).sum(-1)
    telling = (own_scores > threshold) & (area_if_hidden <= _MOST_HIDDEN)
    return telling[:, windows] & (lesion_shares > 0)


def _ridge(features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    targets = nn.functional.one_hot(labels).float()
    shares = nn.functional.normalize(1 / labels.bincount()[labels], p=1, dim=0)[:, None]
    mean = (shares * features).sum(0)
    centred = features - mean
    covariance = (shares * centred).T @ centred
    covariance += torch.diag(_RIDGE * covariance.diagonal() + 1e-6)
    weights: Tensor = torch.linalg.solve(covariance, (shares * centred).T @ targets)
    return weights, 1 / targets.shape[1] - mean @ weights
