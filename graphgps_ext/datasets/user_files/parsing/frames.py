"""Parquet and Excel, through pandas. Their tables become CSV, and are then read as any other."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import pandas as pd

from graphgps_ext.datasets.user_files.parsing.opening import naming_failure, read_bytes
from graphgps_ext.datasets.user_files.parsing.text import TextFile
from graphgps_ext.errors import needing_extra


def read_parquet(path: Path) -> dict[str, TextFile]:
    with needing_extra("tables"):
        import pyarrow  # noqa: F401
    with naming_failure(path):
        frame = pd.read_parquet(io.BytesIO(read_bytes(path)))
    has_index = not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None
    return {"": TextFile(path, as_csv(frame, has_index))}


def read_excel(path: Path) -> dict[str, TextFile]:
    """Return the sheets that are not empty, by their lower-case names."""
    with needing_extra("tables"):
        import openpyxl  # noqa: F401
    with naming_failure(path):
        content = io.BytesIO(read_bytes(path))
        sheets = pd.read_excel(content, None, header=None, dtype=object, keep_default_na=False)
    filled = {name.strip().lower(): frame for name, frame in sheets.items() if frame.size}
    return {
        name: TextFile(
            path / name if len(filled) > 1 else path,
            frame.to_csv(sep="\t", header=False, index=False).encode(),
        )
        for name, frame in filled.items()
    }


def as_csv(frame: pd.DataFrame, with_index: bool) -> bytes:
    """Write a table, with the arrays in its cells as whole lists."""

    def listed(cell: Any) -> Any:
        return cell.tolist() if hasattr(cell, "tolist") else cell

    frame = frame.apply(lambda column: column.map(listed) if column.dtype == object else column)
    has_names = not isinstance(frame.columns, pd.RangeIndex)
    return frame.to_csv(index=with_index and has_names, header=has_names).encode()
