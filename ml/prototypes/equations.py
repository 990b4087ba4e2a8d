"""The paper's equations, one function each."""

import torch
from torch import Tensor

from ml.prototypes.pooling import FAR, pooled_ranks

EPSILON = 1e-4
PIXELS = 224**2
PAPER_BATCH = 75
TOLERATED = 0.8
# The square root has no gradient at zero.
_TINY = 1e-12


def exact_distances(cells: Tensor, prototypes: Tensor) -> Tensor:
    """‖z − p‖ for `cells` (B, L, D) and `prototypes` (m, D): (B, m, L). For what is shown."""
    expanded = prototypes.expand(len(cells), -1, -1)
    return torch.cdist(expanded, cells, compute_mode="donot_use_mm_for_euclid_dist")


def quick_distances(cells: Tensor, prototypes: Tensor) -> Tensor:
    """The same by one matrix product, which loses digits near zero. For training and search."""
    squares = cells.square().sum(-1)[:, None] + prototypes.square().sum(-1)[:, None]
    return (squares - 2 * prototypes @ cells.mT).clamp_min(_TINY).sqrt()


def similarity(distances: Tensor) -> Tensor:
    """Eq. 1, before pooling."""
    return torch.log((distances + 1) / (distances + EPSILON))


def nearest_cells(distances: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k smallest of `distances` (B, m, L), nearest first, and their cells: (B, m, k) each."""
    nearest, seen = distances.topk(k, largest=False), (distances < FAR).sum(-1, keepdim=True)
    ranks = pooled_ranks(torch.arange(k, device=seen.device), seen, distances.shape[-1])
    return nearest.values.gather(-1, ranks), nearest.indices.gather(-1, ranks)


def pooled_similarity(nearest: Tensor) -> Tensor:
    """Eq. 1: top-k average pooling, from the `nearest` distances (B, m, k) to (B, m)."""
    return similarity(nearest).mean(-1)


def cluster_loss(nearest: Tensor, own: Tensor) -> Tensor:
    """Eq. 3. `own` (B, m) marks the prototypes of each image's class."""
    return nearest.mean(-1).masked_fill(~own, torch.inf).amin(1).mean()


def separation_loss(nearest: Tensor, own: Tensor) -> Tensor:
    """Eq. 4."""
    return -cluster_loss(nearest, ~own)


def diversity_loss(similarity: Tensor) -> Tensor:
    """Ours: how far past `TOLERATED` prototypes correlate in their pooled `similarity` (B, m)."""
    centred = similarity - similarity.mean(0)
    unit = centred / centred.square().sum(0).clamp_min(_TINY).sqrt()
    return ((unit.T @ unit).triu(1) - TOLERATED).relu().sum() / similarity.shape[1]


def distillation_loss(points: Tensor, teacher: Tensor) -> Tensor:
    """Ours: the squared gap between two models' points (B, K), up to a constant for each image."""
    return (points - teacher).var(1, correction=0).mean()


def sparsity_loss(weights: Tensor, own: Tensor) -> Tensor:
    """Eq. 5's second term: L1 on `weights` (K, m) to other classes than `own` (K, m)."""
    return (weights * ~own).abs().sum()


def mask_loss(distances: Tensor, background: Tensor, own: Tensor) -> Tensor:
    """Eq. 6 for a batch of 75 at 224×224, whatever the real sizes.

    Scaling a map up only repeats its cells, so each cell counts once for each of its background
    pixels. `background` (B, L) is their share, and zero throughout an image that has no mask.
    """
    pixels = background[:, None] * PIXELS / background.shape[1]
    squares = (pixels * similarity(distances).square()).sum(-1)
    norms = squares.clamp_min(_TINY).sqrt() * (squares > 0)
    return PAPER_BATCH * (norms * own).sum(1).mean()


def remembering_loss(examples: Tensor, prototypes: Tensor, own: Tensor) -> Tensor:
    """Eq. 7 for valid `examples` (n, D). `own` (n, m) marks the prototypes of their classes."""
    distances = (examples[:, None] - prototypes).square().sum(-1).clamp_min(_TINY).sqrt()
    return -(similarity(distances) * own).sum(1).mean()


def forgetting_loss(examples: Tensor, prototypes: Tensor) -> Tensor:
    """Eq. 7 with the other sign and over every class, for discarded `examples` (n, D)."""
    return -remembering_loss(examples, prototypes, torch.ones((), device=examples.device))
