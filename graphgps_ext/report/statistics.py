"""Means, and a paired test between two models."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import t, wilcoxon

from graphgps_ext.results.digits import rounded, score_text


class Mean(NamedTuple):
    """A mean with the population's standard deviation, as in GraphGPS's `agg` files."""

    mean: float
    std: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Mean:
        return cls(float(np.mean(values)), float(np.std(values)))

    def text(self, percent: bool) -> str:
        if percent:
            return f"{100 * self.mean:.2f} ± {100 * self.std:.2f}"
        return score_text(self.mean, self.std)


def paired_test(
    ours: Mapping[Hashable, float], theirs: Mapping[Hashable, float]
) -> tuple[float | None, int]:
    """Return the two-sided p of Wilcoxon's signed-rank test over shared keys, and their number."""
    # Rounding makes equal differences tie, which subtraction alone would not.
    differences = [rounded(ours[key] - theirs[key], 8) for key in ours if key in theirs]
    if len(differences) < 2:
        return None, len(differences)
    return float(wilcoxon(differences).pvalue) if any(differences) else 1.0, len(differences)


def resampled_t_test(differences: Sequence[float], test_per_train: float) -> float:
    """Return the two-sided p of a paired t-test.

    Unlike a rank test, it can fall below 0.05 with under six pairs. Where splits are drawn anew,
    differences that are all equal have no spread to test against, and get the p of a sign test.

    Args:
        differences: Between the two models' scores, for each run.
        test_per_train: The size of the test part over that of the training part, for Nadeau and
            Bengio's (2003) correction for splits that are drawn anew. It is 0 for a fixed split.
    """
    mean, runs = float(np.mean(differences)), len(differences)
    if np.ptp(differences) <= 1e-5 * abs(mean):
        if not mean:
            return 1.0
        return 0.5 ** (runs - 1) if test_per_train else 0.0
    error = float(np.std(differences, ddof=1)) * (1 / runs + test_per_train) ** 0.5
    return float(2 * t.sf(abs(mean) / error, runs - 1))
