"""Which cells to ask a person about next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ml.grid import IN_LESION_SHARE, Grid
from ml.metrics import Floats, Integers
from ml.spreading.guess import LEVEL_VARIANCE, NOISE_VARIANCE, Guess, covariance
from ml.spreading.survey import Survey

_POOL_IMAGES = 1000
_RANDOM_CELLS, _PEAK_CELLS = 3000, 1000
_WEIGHED = 800
# Two cells are near-repeats from this prior correlation on.
_REPEAT = 0.93
# Of the cells asked, those whose near-repeats are left out.
_RECENT = 300


@dataclass(frozen=True)
class Pool:
    """The cells that may be asked about, in random order."""

    rows: Integers
    cells: Integers
    described: Floats

    @classmethod
    def draw(
        cls,
        survey: Survey,
        labels: Integers,
        peaks: Integers,
        masks: Floats | None,
        seed: Sequence[int],
    ) -> Self:
        """Any cells, and some of the `peaks` (N, m) where a model finds its evidence.

        What `masks` (N, L) rule out needs no asking.
        """
        random, side = np.random.default_rng(seed), survey.grid.cells
        classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        most = math.ceil(_POOL_IMAGES / len(classes))  # So that a rare class gets its turn.
        images = np.concatenate([random.permutation(members)[:most] for members in classes])
        anywhere = images[:, None] * side + np.arange(side)
        evidence = np.unique(images[:, None] * side + peaks[images])
        if masks is not None and not (ruled_out := masks.ravel() < IN_LESION_SHARE).all():
            anywhere, evidence = anywhere[~ruled_out[anywhere]], evidence[~ruled_out[evidence]]
        drawn = np.union1d(
            random.permutation(anywhere.ravel())[:_RANDOM_CELLS],
            random.permutation(evidence)[:_PEAK_CELLS],
        )
        rows, cells = np.divmod(random.permutation(drawn), side)
        return cls(rows, cells, survey.describe_cells(rows, cells))


def questions(
    guess: Guess,
    pool: Pool,
    grid: Grid,
    asked: Sequence[tuple[int, int]],
    allowed_rows: NDArray[np.bool_] | None = None,
) -> Iterator[tuple[int, int]]:
    """Rows and cells, the most instructive first, that repeat neither `asked` nor each other.

    A cell is instructive if the guess is unsure of it, and its answer would settle many other
    unsure cells. Each one given is taken as answered, so the next is about something else.
    """
    window_of = np.array(grid.window_numbers())
    is_open = np.ones(len(pool.rows), bool) if allowed_rows is None else allowed_rows[pool.rows]
    windows = pool.rows * grid.cells + window_of[pool.cells]

    rows, cells = np.array(asked, dtype=int).reshape(-1, 2).T
    is_open[np.isin(windows, rows * grid.cells + window_of[cells])] = False
    recent = guess.survey.describe_cells(rows[-_RECENT:], cells[-_RECENT:])
    alike = covariance(pool.described, recent)
    is_open[(alike > _REPEAT + LEVEL_VARIANCE).any(axis=1)] = False

    prior = guess.prior(pool.described)
    explained = guess.explained(prior)
    variance = 1 + LEVEL_VARIANCE - np.square(explained).sum(1)
    doubt = np.exp(-np.square(guess.mean_from(prior)) / variance / 2)
    candidates = np.argsort(-doubt * variance * is_open, kind="stable")[:_WEIGHED]
    described, others = pool.described[candidates], slice(_WEIGHED)
    shared = covariance(described, pool.described[others])
    shared -= explained[candidates] @ explained[others].T
    stakes = (doubt / np.sqrt(variance))[others]
    settles = (np.square(shared) @ stakes).astype(float)
    is_open, windows, explained, variance, doubt = (
        each[candidates] for each in (is_open, windows, explained, variance, doubt)
    )

    # An answer takes one outer product from `shared`. Keeping its two factors is far cheaper.
    own, theirs = np.zeros((2, len(candidates), 0), shared.dtype)
    while is_open.any():
        spread = variance + NOISE_VARIANCE
        best = np.where(is_open, doubt * settles / spread, -1).argmax()
        yield int(pool.rows[candidates[best]]), int(pool.cells[candidates[best]])
        alike = covariance(described, described[best, None])[:, 0]
        is_open &= (windows != windows[best]) & (alike <= _REPEAT + LEVEL_VARIANCE)
        scale = np.sqrt(spread[best])
        left = (alike - explained @ explained[best] - own @ own[best]) / scale
        right = (shared[best] - theirs @ own[best]) / scale
        weighed = right * stakes
        overlap = shared @ weighed - own @ (weighed @ theirs)
        settles += left * (left * (right @ weighed) - 2 * overlap)
        variance -= np.square(left)
        own, theirs = np.column_stack([own, left]), np.column_stack([theirs, right])
