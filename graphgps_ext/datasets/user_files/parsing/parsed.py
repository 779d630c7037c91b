"""What parsing returns."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any, Union

from graphgps_ext.datasets.user_files.parsing.sheet import Sheet


@dataclass
class EdgeList:
    """Edges whose nodes' labels and features are in another file, if anywhere."""

    edges: Sheet  # with SOURCE and TARGET
    notes: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)  # of all its nodes, if it lists them
    states_direction: bool = False
    has_two_kinds: bool = False  # of node, one at each end


@dataclass
class Tables:
    nodes: Sheet  # with ID, and GRAPH if there are several
    edges: Sheet  # with SOURCE and TARGET, and GRAPH if each graph has its own ids
    graphs: Sheet | None  # with GRAPH
    notes: list[str] = field(default_factory=list)
    states_direction: bool = False
    has_two_kinds: bool = False
    drawing: Set[str] = frozenset()  # the names under which its format says how a network looks
    has_usual_names: bool = False  # nodes.csv with an id, and edges with a source
    codes: list[str] = field(default_factory=list)  # columns of numbers that are categories

    @property
    def label_sheets(self) -> dict[str, Sheet]:
        return {"node": self.nodes} | ({} if self.graphs is None else {"graph": self.graphs})


@dataclass
class Molecules:
    sheet: Sheet  # with SMILES
    notes: list[str] = field(default_factory=list)
    drawing: Set[str] = frozenset()

    @property
    def label_sheets(self) -> dict[str, Sheet]:
        return {"graph": self.sheet}


@dataclass
class Objects:
    """What should be PyG's `Data`, and has not been checked yet."""

    graphs: Any
    source: object
    lists_edges_once: bool = False


Parsed = Union[Tables, Molecules, Objects]
