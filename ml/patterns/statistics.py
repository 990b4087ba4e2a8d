"""The paper's comparison of the two choices of k, paired across diagnoses."""

from dataclasses import dataclass

import numpy as np
import scipy

from ml.metrics import Floats
from ml.uncertainty import COVERAGE, Estimate

_LEAST_PAIRS, _NORMAL = 3, 0.05


@dataclass(frozen=True)
class Paired:
    elbow: Estimate
    compactness: Estimate
    test: str
    p: float
    """After Holm's correction."""


def mean_with_interval(values: Floats, most: float) -> Estimate:
    """Of a figure from 0 to `most`."""
    half = scipy.stats.t.ppf((1 + COVERAGE) / 2, len(values) - 1) * scipy.stats.sem(values)
    mean = float(values.mean())
    return Estimate(mean, max(0, mean - float(half)), min(most, mean + float(half)))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    corrected: Floats = raised.clip(max=1)[order.argsort()]
    return corrected


def compare(clusters: Floats, non_informative: Floats) -> dict[str, Paired]:
    """Each is (2, diagnoses): by the elbow, then by compactness."""
    figures = {"clusters": clusters, "non_informative": non_informative}
    most = {"clusters": np.inf, "non_informative": 1}
    if clusters.shape[1] < _LEAST_PAIRS:
        return {}
    tests = [_test(pairs[0] - pairs[1]) for pairs in figures.values()]
    corrected = holm(np.array([p for _, p in tests])).tolist()
    return {
        name: Paired(
            mean_with_interval(pairs[0], most[name]),
            mean_with_interval(pairs[1], most[name]),
            test,
            p,
        )
        for (name, pairs), (test, _), p in zip(figures.items(), tests, corrected, strict=True)
    }


def _test(differences: Floats) -> tuple[str, float]:
    if not differences.any():
        return "no difference", 1
    if np.ptp(differences) and scipy.stats.shapiro(differences).pvalue >= _NORMAL:
        return "t-test", scipy.stats.ttest_1samp(differences, 0).pvalue
    return "Wilcoxon", scipy.stats.wilcoxon(differences).pvalue
