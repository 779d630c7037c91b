"""What the user asked for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch

from graphgps_ext.datasets.user_files.given import GivenData
from graphgps_ext.errors import InputError, check_between, check_choice

TASKS = {
    "classification": "classification",
    "multilabel": "classification_multilabel",
    "regression": "regression",
    "link": "classification",
}
SPLIT_MODES = {"standard": "standard", "random": "stratified", "scaffold": "scaffold"}
COLUMN_FLAGS = "ignore", "keep", "categorical", "id", "smiles", "bounds", "node_kinds"


@dataclass
class Request:
    """The flags of `compare`, which `docs/compare.md` explains. None leaves the choice open."""

    data: str
    labels: list[str] = field(default_factory=list)
    task: str | None = None
    level: str | None = None
    split: str | None = None
    nodes: str | None = None
    directed: bool = False
    ignore: list[str] | None = None
    keep: list[str] | None = None
    categorical: list[str] | None = None
    id: str | None = None
    ends: list[str] | None = None
    smiles: str | None = None
    bounds: str | None = None
    node_kinds: int | None = None
    minutes: float = 8.0
    seeds: int = 5
    parameters: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # dotted keys, for every model
    given: GivenData | None = field(
        default=None, repr=False
    )  # if `data` is where they will be stored

    def __post_init__(self) -> None:
        choices = {"task": [*TASKS], "level": ("node", "graph"), "split": [*SPLIT_MODES]}
        for name, known in choices.items():
            if getattr(self, name) is not None:
                check_choice(f"--{name}", getattr(self, name), known)
        if self.task == "link" and (
            self.labels or self.level or self.split not in (None, "random")
        ):
            raise InputError("--task link draws its own split, and takes no --label or --level.")
        if self.ends is not None and (isinstance(self.ends, str) or len(self.ends) != 2):
            raise InputError("--ends takes the names of two columns.")
        check_between(0.01, 100_000, **{"--minutes": self.minutes})
        check_between(2, 100, **{"--seeds": self.seeds})
        if self.parameters is not None:
            check_between(100, 10**8, **{"--parameters": self.parameters})

    @property
    def column_settings(self) -> dict[str, Any]:
        """The flags that are keys under `dataset.columns`."""
        given = {name: getattr(self, name) for name in COLUMN_FLAGS}
        given |= dict(zip(("source", "target"), self.ends or ()))
        return {f"dataset.columns.{name}": value for name, value in given.items() if value}

    @property
    def has_given_length(self) -> bool:
        """Whether the user has set the epochs, so that the minutes decide nothing."""
        return "optim.max_epoch" in self.settings

    @property
    def has_gpu(self) -> bool:
        return self.settings.get("accelerator") != "cpu" and torch.cuda.is_available()
