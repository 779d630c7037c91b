"""From the columns of nodes or edges to their features."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.datasets.user_files.meaning.cells import CellReader, folded, is_missing
from graphgps_ext.datasets.user_files.parsing.sheet import Column, Sheet

NO_NUMBER = "Other kinds of column go in --categorical or --ignore (dataset.columns.*)."
DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
VECTOR = re.compile(rf"[\[(]\s*{DECIMAL}([,;\s]+{DECIMAL})*,?\s*[\])]|{DECIMAL}([,;\s]+{DECIMAL})+")
ONE_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3}([,. ]\d{3})+([.,]\d+)?")


class Features(NamedTuple):
    """Columns of features. A gap is NaN, and a category is its place in `categories`."""

    values: Tensor
    names: list[str]
    categories: dict[str, list[str]]

    @property
    def are_plain(self) -> bool:
        return not self.categories and not self.values.isnan().any()


def read_features(
    cells: CellReader,
    names: list[str],
    categorical: Mapping[str, Collection[str] | None],
    gaps: bool = True,
) -> Features:
    """Read some columns. `categorical` has the categories that a model knows of each, or None."""
    values, categories = np.empty((len(cells.sheet), len(names)), np.float32), {}
    is_numeric = np.array([name not in categorical for name in names], bool)
    values[:, is_numeric] = cells.numbers(
        [n for n in names if n not in categorical], NO_NUMBER, gaps
    )
    for place, name in enumerate(names):
        if name in categorical:
            known = categorical[name]
            is_exact = None if known is None else any(kind != folded(kind) for kind in known)
            column = cells.categories(name, is_exact)
            categories[name] = sorted(column.values)
            values[:, place] = np.argsort(np.argsort(np.array(column.values, object)))[column.codes]
    return Features(torch.from_numpy(values), names, categories)


def with_vectors_split(sheet: Sheet, names: Collection[str]) -> Sheet:
    """Split each of the named columns whose cells are all lists of as many numbers."""
    columns: dict[str, Column] = {}
    for key, column in sheet.columns.items():
        parts = list(vector_parts(column)) if key in names else []
        columns |= {part.name: part for part in parts} or {key: column}
    return replace(sheet, columns=columns)


def vector_parts(column: Column) -> Iterator[Column]:
    filled = (value for value in column.values if not is_missing(value))
    if not all(map(VECTOR.fullmatch, filled)):
        return
    entries = {
        v: re.split(r"[,;\s]+", v.strip("[](), \n")) for v in column.values if not is_missing(v)
    }
    if len(widths := {*map(len, entries.values())}) == 1 and not all(
        map(ONE_NUMBER.fullmatch, entries)
    ):
        for place in range(*widths):
            part = Column.of("", (entries[v][place] if v in entries else "" for v in column.values))
            yield Column(f"{column.name}[{place}]", part.values, part.codes[column.codes])
