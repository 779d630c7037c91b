"""Means, and a paired test between two models."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import t, wilcoxon


class Mean(NamedTuple):
    """With the population's standard deviation, as in GraphGPS's `agg` files."""

    mean: float
    std: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Mean:
        return cls(float(np.mean(values)), float(np.std(values)))

    def text(self, percent: bool) -> str:
        scale, digits = (100, 2) if percent else (1, 4)
        return f"{scale * self.mean:.{digits}f} ± {scale * self.std:.{digits}f}"


def paired_test(
    ours: Mapping[Hashable, float], theirs: Mapping[Hashable, float]
) -> tuple[float | None, int]:
    """The two-sided p of Wilcoxon's signed-rank test over the shared keys, and their number."""
    # Rounding makes equal differences tie, which subtraction alone would not.
    differences = [round(ours[key] - theirs[key], 10) for key in ours if key in theirs]
    if len(differences) < 2:
        return None, len(differences)
    return float(wilcoxon(differences).pvalue) if any(differences) else 1.0, len(differences)


def resampled_t_test(differences: Sequence[float], test_per_train: float) -> float:
    """The two-sided p of a paired t-test, corrected for runs that share training data.

    Nadeau and Bengio (2003). Unlike a rank test, it can fall below 0.05 with under six pairs.
    """
    mean, runs = float(np.mean(differences)), len(differences)
    error = float(np.std(differences, ddof=1)) * (1 / runs + test_per_train) ** 0.5
    return float(2 * t.sf(abs(mean) / error, runs - 1)) if error else float(mean == 0)
