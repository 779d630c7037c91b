"""CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

FORMULA = re.compile(r"[=+\-@](?![\d.]*$)")


def as_text(name: str) -> str:
    """Quote a cell that starts like a formula, which a spreadsheet would run."""
    return f"'{name}" if FORMULA.match(name) else name


def csv_text(rows: Iterable[Mapping[str, Any]]) -> str:
    safe = [{k: as_text(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows]
    return pd.DataFrame(safe, dtype=object).to_csv(index=False, lineterminator="\n")
