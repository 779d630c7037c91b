"""Files of JSON lines."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphgps_ext.errors import StorageError
from graphgps_ext.machine.files import replace_file
from graphgps_ext.results.digits import rounded

Row = dict[str, Any]


def rounded_row(row: Row, digits: int) -> Row:
    return {name: rounded(value, digits) for name, value in row.items()}


def mean_row(rows: Sequence[Row], digits: int) -> Row:
    """Return means and population deviations, under the first row's epoch, as GraphGPS does."""
    keys = [key for key in rows[0] if key != "epoch" and all(key in row for row in rows)]
    table = np.array([[row[key] for key in keys] for row in rows], dtype=float)
    merged = {"epoch": rows[0]["epoch"]}
    for key, mean, std in zip(keys, table.mean(0).tolist(), table.std(0).tolist()):
        merged[key] = rounded(mean, digits)
        merged[f"{key}_std"] = rounded(std, digits)
    return merged


def read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise StorageError(f"Line {number} of {path} is damaged. Mend or remove it.") from None
    return rows


def as_lines(rows: Iterable[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    replace_file(path, as_lines(rows))


def append_row(path: Path, row: Row) -> None:
    earlier = path.read_bytes() if path.exists() else b""
    replace_file(path, earlier + as_lines([row]), durable=False)
