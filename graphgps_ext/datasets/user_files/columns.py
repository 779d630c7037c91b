"""What the user has said about a file's columns."""

from __future__ import annotations

from dataclasses import dataclass, field

from graphgps_ext.errors import InputError


@dataclass
class Columns:
    """The keys under `dataset.columns`, with names in lower case, and what the task needs."""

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
    keep: list[str] = field(default_factory=list)
    bounds: str | None = None
    node_kinds: int | None = None

    has_labels: bool = True
    reads_split: bool = True
    labels_per_graph: bool = False
    labels_are_classes: bool = True
    states_task: bool = True  # False where classification is merely the default.
    names_classes: bool = False  # Even where they are numbers, so that 1 and 2 are two classes.
    # Whether to look into the cells for signs of another reading. Runs of release 0.1 did not.
    screens: bool = True

    def doubt(self, question: str) -> None:
        """Stop where a second reading is as plausible as the usual one."""
        if self.screens:
            raise InputError(question)
