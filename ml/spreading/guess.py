"""Gaussian-process regression from a cell's description to +1 for lesion and −1 for the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from ml.grid import Grid
from ml.metrics import Floats, Integers
from ml.samples import Sample
from ml.spreading.survey import Survey, distance_from_centre

LENGTH = 1.3
LEVEL_VARIANCE = 0.3
# High, because people slip and a border cell could go either way.
NOISE_VARIANCE = 0.5
# The fit grows with the cube of this, and gains little beyond it.
MOST_ANSWERS = 1500

# The guesses at which a cell is ignored wholly, and not at all.
IGNORED_BELOW, TRUSTED_ABOVE = -0.3, 0.3

LEAST_PEAK = 0.4

_LEAST_KEPT = 8
# A kept patch takes the place of this many stand-ins, so an ordinary review has none.
_STAND_INS_A_KEEP = 3
# The radius, as a share of the image's side, within which stand-ins are drawn.
_CENTRAL = 0.2
_STAND_INS_FROM_MASKS, _MASKS_LOOKED_AT = 72, 500
_CHUNK = 16


@dataclass(frozen=True)
class Answers:
    """Cells of a survey that were kept, or discarded as not lesion."""

    rows: Integers
    cells: Integers
    is_lesion: np.ndarray

    @classmethod
    def of(cls, samples: Sequence[Sample], grid: Grid) -> Self:
        return cls.listed(
            (row, grid.cell_at(box), is_lesion)
            for row, sample in enumerate(samples)
            for is_lesion, boxes in ((True, sample.kept), (False, sample.not_lesion))
            for box in boxes
        )

    @classmethod
    def listed(cls, triples: Iterable[tuple[int, int, bool]]) -> Self:
        rows, cells, is_lesion = np.array(sorted(triples), dtype=int).reshape(-1, 3).T
        return cls(rows, cells, is_lesion.astype(bool))


def covariance(first: Floats, second: Floats) -> Floats:
    """The prior covariance (n, m) of the descriptions (n, F) and (m, F)."""
    exponent: Floats = first @ second.T
    exponent -= np.square(first).sum(1)[:, None] / 2
    exponent -= np.square(second).sum(1) / 2
    exponent /= LENGTH**2
    np.exp(exponent, out=exponent)
    exponent += LEVEL_VARIANCE
    return exponent


class Guess:
    def __init__(
        self,
        survey: Survey,
        answers: Answers,
        masks: Floats | None = None,
        most: int = MOST_ANSWERS,
    ) -> None:
        """`masks` (N, L) is each cell's share of lesion, and NaN in an image that has no mask."""
        self.survey, self._answers, self._masks = survey, answers, masks
        random = np.random.default_rng(0)
        some = random.permutation(len(answers.rows))[:most]
        rows, cells = self._stand_ins(random, most)
        self._known = survey.describe_cells(
            np.append(answers.rows[some], rows), np.append(answers.cells[some], cells)
        )
        targets = np.append(2.0 * answers.is_lesion[some] - 1, np.ones(len(rows)))
        noisy = covariance(self._known, self._known)
        noisy[np.diag_indices_from(noisy)] += NOISE_VARIANCE
        self._factor = scipy.linalg.cholesky(noisy, lower=True)
        self._weights = scipy.linalg.cho_solve((self._factor, True), targets.astype(np.float32))

    def prior(self, described: Floats) -> Floats:
        """The covariance (n, answers) with the answers."""
        return covariance(described, self._known)

    def mean(self, described: Floats) -> Floats:
        return self.mean_from(self.prior(described))

    def mean_from(self, prior: Floats) -> Floats:
        means: Floats = prior @ self._weights
        return means

    def explained(self, prior: Floats) -> Floats:
        """E (n, answers), such that the posterior covariance is the prior less E Eᵀ."""
        factor: Floats = scipy.linalg.solve_triangular(self._factor, prior.T, lower=True).T
        return factor

    def heeded(self, rows: Integers) -> Floats:
        """(n, L): how far each cell counts as lesion, by the guess and any mask."""
        return self.within_masks(self.shares(rows), rows)

    def within_masks(self, shares: Floats, rows: Integers) -> Floats:
        return shares if self._masks is None else np.fmin(shares, self._masks[rows])

    def shares(self, rows: Integers) -> Floats:
        """(n, L): the guess in the form of a mask. NaN throughout if nothing was discarded."""
        shares = np.full((len(rows), self.survey.grid.cells), np.nan, np.float32)
        discarded = ~self._answers.is_lesion
        for start in range(0, len(rows) * discarded.any(), _CHUNK):
            described = self.survey.describe(rows[start : start + _CHUNK])
            guesses = self.mean(described.reshape(-1, described.shape[-1]))
            guesses = guesses.reshape(described.shape[:2])
            # Every image shows a lesion, even one that is like none of those kept.
            guesses += (LEAST_PEAK - guesses.max(axis=1, keepdims=True)).clip(min=0)
            ramp = np.interp(guesses, [IGNORED_BELOW, TRUSTED_ABOVE], [0, 1])
            shares[start : start + _CHUNK] = ramp
        here = discarded & np.isin(self._answers.rows, rows)
        for row, cell in zip(self._answers.rows[here], self._answers.cells[here], strict=True):
            shares[rows == row, cell] = 0
        return shares

    def _unlike_discards(self, places: Integers) -> tuple[Integers, Integers]:
        """One that fell on a hair in the lesion would undo the discards of such hairs."""
        answers, (rows, cells) = self._answers, places.T
        discarded = ~answers.is_lesion
        discards = self.survey.describe_cells(answers.rows[discarded], answers.cells[discarded])
        likeness = covariance(self.survey.describe_cells(rows, cells), discards).max(1, initial=0)
        kept = np.argsort(likeness, kind="stable")[: len(places) - len(places) // 9]
        return rows[kept], cells[kept]

    def _stand_ins(self, random: np.random.Generator, most: int) -> tuple[Integers, Integers]:
        """Cells that are taken for lesion, or a few discards would spread over everything."""
        if self._masks is not None:
            step = max(1, len(self._masks) // _MASKS_LOOKED_AT)
            if len(inside := np.argwhere(self._masks[::step] == 1) * (step, 1)):
                return self._unlike_discards(random.permutation(inside)[:_STAND_INS_FROM_MASKS])
        # Dermoscopy centres the lesion.
        kept, side = self._answers.is_lesion.sum(), self.survey.grid.side
        discarded = min(len(self._answers.rows) - kept, most)
        count = max(0, max(_LEAST_KEPT, discarded) - _STAND_INS_A_KEEP * kept)
        distances = distance_from_centre(side)
        central = np.flatnonzero(distances <= max(_CENTRAL * side, float(distances.min())))
        return random.integers(len(self.survey.looks), size=count), random.choice(central, count)
