"""The search that every compared model gets: two depths and two rates, at one size."""

from dataclasses import dataclass, replace

import yaml
from experiments import Experiment

from graphgps_ext.common.config_files import find_config

SEEDS = 3
RATES = 0.003, 0.01


@dataclass(frozen=True)
class Grid:
    """`widths` has, for each depth, the one that comes nearest to the budget of parameters."""

    config: str
    depths: tuple[int, int]
    widths: tuple[int, int]

    def candidate(self, depth: int, rate: float) -> Experiment:
        width = self.widths[self.depths.index(depth)]
        size = f"gnn.layers_mp {depth}"
        if self.config.endswith("GPS"):
            size = f"gt.layers {depth} gt.dim_hidden {width}"
        overrides = f"{size} gnn.dim_inner {width} optim.base_lr {rate}"
        return Experiment(self.config, 1, overrides, f"L{depth}-{rate}")

    @property
    def candidates(self) -> list[Experiment]:
        return [self.candidate(depth, rate) for depth in self.depths for rate in RATES]

    @property
    def shipped(self) -> Experiment:
        """The candidate that the shipped config equals, with all its seeds."""
        config = yaml.safe_load(find_config(self.config).read_bytes())
        depth = config["gt"]["layers"] if "gt" in config else config["gnn"]["layers_mp"]
        return replace(self.candidate(depth, config["optim"]["base_lr"]), runs=SEEDS)
