"""The experiments of docs/long-range.md."""

from dataclasses import replace

import yaml
from experiments import Experiment

from graphgps_ext.config_files import find_config

SEEDS = 3
TASKS = "distance", "lrim", "glora"
DEPTHS, RATES = (3, 12), (0.003, 0.01)
# At each depth, the width that comes nearest to 20,000 parameters.
WIDTHS = {
    "ALSPlus": (32, 16),
    "GCN": (80, 40),
    "GINE": (57, 28),
    "GatedGCN": (35, 17),
    "GatedGCN-VN": (30, 15),
    "GPS": (22, 10),
}


def candidate(task: str, model: str, depth: int, rate: float) -> Experiment:
    width = WIDTHS[model][DEPTHS.index(depth)]
    size = (
        f"gt.layers {depth} gt.dim_hidden {width}" if model == "GPS" else f"gnn.layers_mp {depth}"
    )
    overrides = f"{size} gnn.dim_inner {width} optim.base_lr {rate}"
    return Experiment(f"long_range/{task}-{model}", 1, overrides, f"L{depth}-{rate}")


def shipped(task: str, model: str) -> Experiment:
    """The candidate that the shipped config equals, with all its seeds."""
    config = yaml.safe_load(find_config(f"long_range/{task}-{model}").read_bytes())
    depth = config["gt"]["layers"] if model == "GPS" else config["gnn"]["layers_mp"]
    return replace(candidate(task, model, depth, config["optim"]["base_lr"]), runs=SEEDS)


SEARCH = {
    (task, model): [candidate(task, model, depth, rate) for depth in DEPTHS for rate in RATES]
    for task in TASKS
    for model in WIDTHS
}
FINAL = {key: shipped(*key) for key in SEARCH}
GLORA_DEPTHS = 4, 8, 12, 15
GLORA = {
    (model, d): one if d == 12 else one.variant(f"d{d}", f"dataset.name glora-{d}")
    for (task, model), one in FINAL.items()
    for d in GLORA_DEPTHS
    if task == "glora"
}

CHANGES = {
    "no shells": ("hops0", "max_hops 0"),
    "shells up to 2": ("hops2", "max_hops 2"),
    "α from 0.3": ("alpha0.3", "min_alpha 0.3"),
    "α from 0.003": ("alpha0.003", "min_alpha 0.003"),
    "no gate": ("ungated", "gate False"),
    "no root weight": ("rootless", "root False"),
    "layer norm": ("layer", "norm layer"),
    "batch norm": ("batch", "norm batch"),
}
ABLATED = {  # The better of the two candidates with three layers.
    task: candidate(task, "ALSPlus", 3, rate)
    for task, rate in zip(TASKS, (0.01, 0.01, 0.003), strict=True)
}
ABLATION = {"the defaults": ABLATED} | {
    label: {task: one.variant(tag, f"gnn.alsplus.{change}") for task, one in ABLATED.items()}
    for label, (tag, change) in CHANGES.items()
}

LONG_LRIM = Experiment("long_range/lrim-ALSPlus-long", SEEDS)
PEPTIDES = {
    model: Experiment(f"long_range/peptides-func-100k-{model}", 2)
    for model in ("ALSPlus", "GatedGCN", "GCNPlus")
}

SECTIONS = {
    "long-range-search": [one for row in SEARCH.values() for one in row],
    "long-range": [*FINAL.values(), LONG_LRIM, *GLORA.values()],
    "long-range-ablation": [one for row in ABLATION.values() for one in row.values()],
    "peptides-100k": list(PEPTIDES.values()),
}
