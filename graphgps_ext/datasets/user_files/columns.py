"""What the columns of a table mean, and their cells as features, labels and splits."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgps_ext.datasets.user_files.graphs import Schema, split_name
from graphgps_ext.datasets.user_files.sheet import MISSING, Sheet, given, matching
from graphgps_ext.errors import blaming

NO_NUMBER = "Other kinds of column go in dataset.columns.categorical or dataset.columns.ignore."
# Wider than what is read, so that $5 or 12% is refused, and does not become a category.
NUMBER_LIKE = r"true|false|[-+−($€£ ]*(inf|[.,]?\d[\d.,'\s]*(e[-+]?\d+)?)[%$€£) ]*"


@dataclass
class Columns:
    """Lower-case names. Every other column of the node and edge tables is a feature."""

    id: str = "id"
    source: str = "source"
    target: str = "target"
    graph: str = "graph"
    split: str = "split"
    smiles: str = "smiles"
    weight: str = "weight"
    label: list[str] = field(default_factory=lambda: ["label"])
    ignore: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    node_name: str | None = None  # Not an id, but no feature or label either.
    has_labels: bool = True
    reads_split: bool = True
    labels_per_graph: bool = False
    labels_are_classes: bool = True
    names_classes: bool = False  # Even where they are numbers, so that 1 and 2 are two classes.

    @property
    def roles(self) -> set[str]:
        return {self.id, self.source, self.target, self.graph, self.split}


class Features(NamedTuple):
    """An empty cell is NaN. A category is its place in `categories`, where none is ""."""

    values: Tensor
    names: list[str]
    categories: dict[str, list[str]]

    @property
    def are_plain(self) -> bool:
        return not self.categories and not self.values.isnan().any()


def feature_names(sheet: Sheet, columns: Columns) -> list[str]:
    """Sorted, so that the order of the columns does not matter."""
    return sorted(set(sheet.cells) - {*columns.roles, *columns.label, *columns.ignore})


def is_text(cells: pd.Series) -> bool:
    """Among mostly numbers, a word is likelier a mistake than a category."""
    counts = given(cells).value_counts()
    numbers = matching(counts.index.to_series(), NUMBER_LIKE)
    return 2 * counts[numbers].sum() < counts.sum()


def read_features(
    sheet: Sheet, names: list[str], categorical: Collection[str], gaps: bool = True
) -> Features:
    values, categories = np.empty((len(sheet), len(names)), np.float32), {}
    numeric = [name not in categorical for name in names]
    numbers = [name for name in names if name not in categorical]
    values[:, numeric] = sheet.numbers(numbers, NO_NUMBER, gaps)
    for place, name in enumerate(names):
        if name in categorical:
            values[:, place], found = pd.factorize(spelling_aside(sheet.words(name)), sort=True)
            categories[name] = list(found)
    return Features(torch.from_numpy(values), names, categories)


def spelling_aside(cells: pd.Series) -> pd.Series:
    keys = cells.str.normalize("NFKC").str.lower()
    return keys.mask(keys.isin(MISSING), "")


def read_labels(sheet: Sheet, columns: Columns, schema: Schema) -> Tensor:
    """[rows, names], NaN where missing. Classes other than 0, 1, ... are named in `schema`."""
    schema.labels = names = columns.label
    if not columns.labels_are_classes or len(names) > 1:
        return torch.from_numpy(sheet.numbers(names, "", gaps=True))
    text = sheet.words(names[0])
    known = given(text)
    fractions = known.str.fullmatch(r"-?\d*[.,]\d+").astype(bool)
    sheet.refuse(known, fractions, "is no class", "For numbers, set dataset.task_type regression.")
    if known.str.fullmatch(r"\d{1,4}").all():
        numbers = known.astype(float)
        if not columns.names_classes or numbers.nunique() == numbers.max() + 1:
            return torch.tensor(numbers.reindex(text.index).to_numpy())[:, None].float()
    # The first spelling of a class stands for those that differ from it in letter case.
    keys = spelling_aside(text)
    spellings = known.groupby(keys).first()
    schema.classes = list(spellings)
    codes = torch.tensor(spellings.index.get_indexer(keys)).float()
    return codes.where(codes >= 0, torch.nan)[:, None]


def read_splits(sheet: Sheet, name: str) -> np.ndarray:
    meanings = {}
    for row, text in sheet[name].drop_duplicates().items():
        with blaming(f"{sheet.path}, {sheet.unit} {row}, column '{name}'"):
            meanings[text] = split_name(text)
    return sheet[name].map(meanings).to_numpy()
