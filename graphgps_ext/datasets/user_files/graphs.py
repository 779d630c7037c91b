"""What every reader returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch_geometric.data import Data

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.splits import part_name
from graphgps_ext.errors import InputError, suggestion


@dataclass
class Schema:
    """The names behind a model's inputs and outputs, where the data has any."""

    node_features: list[str] | None = None
    edge_features: list[str] | None = None
    labels: list[str] | None = None
    classes: list[str] | None = None
    # What the training rows taught about x and edge_attr: see `datasets.encoding`.
    encodings: dict[str, dict[str, Any]] = field(default_factory=dict)
    adds_structure: bool = False
    has_molecules: bool = False
    # Chirality is R or S. OGB's own codes follow the order in which the atoms are spelt.
    has_cip_chirality: bool = False
    weight: str | None = None  # the edge feature that weights the edges

    def names(self, attribute: str) -> list[str] | None:
        return self.node_features if attribute == "x" else self.edge_features


@dataclass
class UserGraphs(Sequence[Data]):
    graphs: list[Data]
    split_idxs: list[list[int]] | None = None
    schema: Schema = field(default_factory=Schema)
    graph_ids: Sequence[str] | None = None
    node_ids: Sequence[Sequence[str]] | None = None
    # For x and edge_attr, the columns that hold codes, with the category of each code.
    categories: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    is_plain: bool = True  # Nothing but numbers, which a network can take as they are.
    states_direction: bool = True  # A table of edges does not say whether they go one way.
    smiles: list[str] | None = None
    unreadable: list[int] = field(default_factory=list)  # Stand-ins, which keep the rows in line.
    is_source: np.ndarray | None = None  # for each node, where links join two kinds of node
    # For the account: what was dropped, merged or filled, and what is unused, by reason.
    notes: list[str] = field(default_factory=list)
    unused: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, index: int) -> Data:  # type: ignore[override]
        return self.graphs[index]

    def column_names(self, attribute: str) -> list[str]:
        """Name the columns of x or edge_attr, by their numbers if the data has no names."""
        width = self[0][attribute].size(1) if attribute in self[0] else 0
        return self.schema.names(attribute) or [f"{attribute}[{n}]" for n in range(width)]


def split_name(text: object) -> str:
    """Return one of `SPLITS`, or nothing for what belongs to none."""
    name = part_name(str(text).strip())
    if name not in ("", *SPLITS):
        raise InputError(f"'{text}' is no split. {suggestion(text, SPLITS)}")
    return name


def split_members(names: Iterable[str]) -> list[list[int]]:
    numbered = list(enumerate(names))
    return [[index for index, name in numbered if name == split] for split in SPLITS]
