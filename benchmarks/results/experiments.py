"""What the plans are made of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import PurePath


@dataclass(frozen=True)
class Experiment:
    """Runs with the seeds from 0 on or, on a set with ten standard splits, with those splits."""

    config: str
    runs: int
    overrides: str = ""
    tag: str = ""

    @property
    def name(self) -> str:
        return PurePath(self.config).name + f"-{self.tag}" * bool(self.tag)

    @property
    def varies_splits(self) -> bool:
        return self.name.startswith(("minesweeper", "tolokers"))

    def variant(self, tag: str, overrides: str) -> Experiment:
        overrides = f"{self.overrides} {overrides}".strip()
        return replace(self, overrides=overrides, tag=f"{self.tag}-{tag}".strip("-"))


@dataclass(frozen=True)
class Search:
    """Each trial averages the runs of `base`."""

    base: Experiment
    space: str
    trials: int

    @property
    def name(self) -> str:
        return f"{self.base.name}-study"
