import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.grid import Grid
from ml.prototypes.projection import assign, candidate_cells
from ml.samples import Sample


@given(st.integers(0, 2**31))
def test_assignment_is_the_best_of_all_with_distinct_lesions(seed):
    distances = np.random.default_rng(seed).random((7, 3))
    lesions = np.array([4, 4, 9, 9, 9, 1, 2])
    best = min(
        distances[images, range(3)].sum()
        for images in itertools.permutations(range(7), 3)
        if len(set(lesions[list(images)])) == 3
    )
    chosen = assign(distances, lesions)
    assert len(set(lesions[chosen])) == 3
    assert distances[chosen, range(3)].sum() == pytest.approx(best)


@pytest.mark.parametrize("lesions", [[1, 1, 1], [1, 2, 3]])
def test_too_few_usable_lesions_is_a_clear_error(lesions):
    distances = np.array([[1, 1], [np.inf, np.inf], [np.inf, np.inf]])
    with pytest.raises(InputError, match="Too few training lesions"):
        assign(distances, np.array(lesions))


def test_candidates_leave_out_skin_and_discards_but_not_unmasked_images():
    grid = Grid(2)
    samples = [Sample(n, "", None, None, 0, n) for n in range(3)]
    samples.append(Sample(3, "", None, None, 0, 3, discarded=((0.6, 0.1, 0.7, 0.2),)))
    shares = torch.tensor([[1, 0.6, 0.4, 0], [0.3, 0.1, 0, 0], [torch.nan] * 4, [1] * 4])
    assert candidate_cells(samples, grid, shares).int().tolist() == [
        [1, 1, 0, 0],
        [1, 0, 0, 0],
        [1, 1, 1, 1],
        [1, 0, 1, 1],
    ]
