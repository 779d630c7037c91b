"""Rounding and printing scores, whatever their scale."""

from __future__ import annotations

import math


def rounded(value: float, digits: int) -> float:
    """Round to that many decimals, or to that many significant digits if that keeps more."""
    if not value or not math.isfinite(value):
        return value
    return round(value, digits + max(-1 - math.floor(math.log10(abs(value))), 0))


def score_text(value: float, spread: float | None = None) -> str:
    """Format a score with four decimals, or with four significant digits if it is small."""
    style = ".4g" if 0 < abs(value) < 0.01 else ".4f"
    return f"{value:{style}}" + ("" if spread is None else f" ± {spread:{style}}")
