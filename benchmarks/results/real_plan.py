"""The experiments of docs/real-networks.md."""

from experiments import Experiment
from searches import SEEDS, Grid

# For each task, its two depths and each model's widths.
SIZES = {
    "power": (
        (3, 10),
        {
            "ALSPlus": (33, 17),
            "ALSPlus-short": (38, 21),
            "GCNPlus": (42, 23),
            "GatedGCN": (42, 23),
            "GatedGCN-VN": (36, 20),
            "GPS": (26, 14),
        },
    ),
    "roads": (
        (3, 16),
        {
            "ALSPlus": (26, 11),
            "ALSPlus-short": (30, 12),
            "GCNPlus": (34, 15),
            "GatedGCN": (34, 15),
            "GatedGCN-VN": (29, 12),
            "GPS": (21, 9),
        },
    ),
    "rna": (
        (3, 8),
        {
            "ALSPlus": (47, 28),
            "ALSPlus-short": (54, 34),
            "GCNPlus": (60, 37),
            "GatedGCN": (60, 37),
            "GatedGCN-VN": (51, 32),
            "GPS": (38, 22),
        },
    ),
}
MODELS = list(SIZES["power"][1])
GRIDS = {
    (task, model): Grid(f"real/{task}-{model}", depths, widths)
    for task, (depths, models) in SIZES.items()
    for model, widths in models.items()
}
FINAL = {key: grid.shipped for key, grid in GRIDS.items()}

# Austin's winners. Sydney has four times the junctions, so GPS gets four times the parts.
SYDNEY = {
    model: FINAL["roads", model].variant(
        "Sydney", "dataset.name Sydney" + " train.train_parts 32" * (model == "GPS")
    )
    for model in MODELS
}
LONG_POWER_RUNS = {
    "case118": Experiment("real/power-ALSPlus-long", SEEDS),
    "case1354pegase": Experiment("real/power-ALSPlus-pegase", SEEDS),
}
LONG_RNA_RUN = Experiment("real/rna-ALSPlus-long", 1)

SECTIONS = {
    "real-search": [one for grid in GRIDS.values() for one in grid.candidates],
    "real": list(FINAL.values()),
    "sydney": list(SYDNEY.values()),
    "real-long": [*LONG_POWER_RUNS.values(), LONG_RNA_RUN],
}
