import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.agreement import krippendorffs_alpha


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=5), max_size=12))
def test_alpha_is_one_less_observed_over_expected_disagreement(units):
    shared = [unit for unit in units if len(unit) > 1]
    values = [value for unit in shared for value in unit]
    if len(set(values)) < 2:
        assert krippendorffs_alpha(units) is None
        return
    within = [(a != b) / (len(u) - 1) for u in shared for a, b in itertools.permutations(u, 2)]
    across = [a != b for a, b in itertools.permutations(values, 2)]
    expected = 1 - (sum(within) / len(values)) / (sum(across) / len(across))
    assert krippendorffs_alpha(units) == pytest.approx(expected)
