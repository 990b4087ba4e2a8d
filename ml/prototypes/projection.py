"""Moving each prototype onto a real patch."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ml.errors import InputError
from ml.grid import IN_LESION_SHARE, Grid
from ml.prototypes import equations
from ml.prototypes.pooling import FAR
from ml.samples import Sample

# Stricter than "in the lesion", so that no prototype hangs on how a mask was scaled.
CANDIDATE_LESION_SHARE = 0.5


def candidate_cells(samples: Sequence[Sample], grid: Grid, lesion_shares: Tensor | None) -> Tensor:
    """(N, L): the cells that are not discarded and, where a mask says, lie in the lesion."""
    allowed = torch.ones(len(samples), grid.cells, dtype=torch.bool)
    if lesion_shares is not None:
        # A lesion smaller than a cell still offers its best one.
        least = lesion_shares.amax(1, keepdim=True).clamp(IN_LESION_SHARE, CANDIDATE_LESION_SHARE)
        allowed &= ~(lesion_shares < least)
    for row, sample in enumerate(samples):
        for box in sample.discarded:
            allowed[row, grid.cells_of_patch(box)] = False
    return allowed


def nearest_candidates(
    chunks: Iterable[Tensor], prototypes: Tensor, allowed: Tensor
) -> tuple[Tensor, Tensor]:
    """For each image and prototype, the distance to its nearest allowed cell, and that cell."""
    distances, cells, start = [], [], 0
    for chunk in chunks:
        barred = ~allowed[start : start + len(chunk), None].to(chunk.device)
        nearest = (
            equations.quick_distances(chunk, prototypes).masked_fill(barred, torch.inf).min(-1)
        )
        distances.append(nearest.values.where(nearest.values < FAR, torch.inf).cpu())
        cells.append(nearest.indices.cpu())
        start += len(chunk)
    return torch.cat(distances), torch.cat(cells)


def assign(distances: np.ndarray, lesions: np.ndarray) -> np.ndarray:
    """The image for each prototype, each of another lesion, with the least distance in all.

    `distances` (N, m) is infinite where an image may not serve a prototype.
    """
    numbers, lesion_of_image = np.unique(lesions, return_inverse=True)
    by_lesion = np.full((len(numbers), distances.shape[1]), np.inf)
    np.minimum.at(by_lesion, lesion_of_image, distances)
    shortage = InputError(
        "Too few training lesions have a patch left that a prototype may take. "
        "Use fewer prototypes per class, or add images."
    )
    if len(numbers) < distances.shape[1]:
        raise shortage
    try:
        _, chosen = linear_sum_assignment(by_lesion.T)
    except ValueError as error:
        raise shortage from error
    images: np.ndarray = np.where(lesion_of_image[:, None] == chosen, distances, np.inf).argmin(0)
    return images
