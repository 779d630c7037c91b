"""The experiments of docs/long-range.md."""

from experiments import Experiment
from searches import SEEDS, Grid

TASKS = "distance", "lrim", "glora"
DEPTHS = 3, 12
# At each depth, the width that comes nearest to 20,000 parameters.
WIDTHS = {
    "ALSPlus": (27, 13),
    "GCN": (80, 40),
    "GINE": (57, 28),
    "GatedGCN": (35, 17),
    "GatedGCN-VN": (30, 15),
    "GPS": (22, 10),
}


GRIDS = {
    (task, model): Grid(f"long_range/{task}-{model}", DEPTHS, widths)
    for task in TASKS
    for model, widths in WIDTHS.items()
}
FINAL = {key: grid.shipped for key, grid in GRIDS.items()}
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
    task: GRIDS[task, "ALSPlus"].candidate(3, rate)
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
    "long-range-search": [one for grid in GRIDS.values() for one in grid.candidates],
    "long-range": [*FINAL.values(), LONG_LRIM, *GLORA.values()],
    "long-range-ablation": [one for row in ABLATION.values() for one in row.values()],
    "peptides-100k": list(PEPTIDES.values()),
}
