"""The experiments of docs/long-range.md."""

from dataclasses import replace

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
    "no shells": ("hops0", "gnn.alsplus.max_hops 0"),
    "α of at least 0.01": ("alpha0.01", "gnn.alsplus.min_alpha 0.01"),
    "one head, and so no walk": ("heads1", "gnn.alsplus.heads 1"),
    "no gate": ("ungated", "gnn.alsplus.gate False"),
    "no feed-forward part": ("ffn0", "gnn.ffn False"),
}
ABLATED = {  # The better of the two candidates with three layers.
    task: GRIDS[task, "ALSPlus"].candidate(3, rate)
    for task, rate in zip(TASKS, (0.003, 0.01, 0.003), strict=True)
}
ABLATION = {"the defaults": ABLATED} | {
    label: {task: one.variant(tag, change) for task, one in ABLATED.items()}
    for label, (tag, change) in CHANGES.items()
}

SHALLOW_DISTANCE = replace(ABLATED["distance"], runs=SEEDS)
LONG_LRIM = Experiment("long_range/lrim-ALSPlus-long", SEEDS)
PEPTIDES = {
    model: Experiment(f"long_range/peptides-func-100k-{model}", 2)
    for model in ("ALSPlus", "GatedGCN", "GCNPlus")
}

SECTIONS = {
    "long-range-search": [one for grid in GRIDS.values() for one in grid.candidates],
    "long-range": [*FINAL.values(), SHALLOW_DISTANCE, LONG_LRIM, *GLORA.values()],
    "long-range-ablation": [one for row in ABLATION.values() for one in row.values()],
    "peptides-100k": list(PEPTIDES.values()),
}
