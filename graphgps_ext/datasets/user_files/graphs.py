"""What every reader returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from torch_geometric.data import Data

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.splits import part_name
from graphgps_ext.errors import InputError, suggestion


@dataclass
class Schema:
    """The names behind a model's inputs and outputs, where the data has any."""

    node_features: list[str] | None = None
    edge_features: list[str] | None = None
    labels: list[str] | None = None
    classes: list[str] | None = None


@dataclass
class UserGraphs(Sequence[Data]):
    graphs: list[Data]
    split_idxs: list[list[int]] | None = None
    schema: Schema = field(default_factory=Schema)
    graph_ids: Sequence[str] | None = None
    node_ids: Sequence[Sequence[str]] | None = None

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitem__(self, index: int) -> Data:  # type: ignore[override]
        return self.graphs[index]


def split_name(text: object) -> str:
    """One of `SPLITS`, or nothing for what belongs to none."""
    name = part_name(str(text).strip())
    if name not in ("", *SPLITS):
        raise InputError(f"'{text}' is no split. {suggestion(text, SPLITS)}")
    return name


def split_members(names: Iterable[str]) -> list[list[int]]:
    numbered = list(enumerate(names))
    return [[index for index, name in numbered if name == split] for split in SPLITS]
