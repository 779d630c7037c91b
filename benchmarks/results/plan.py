"""Every experiment and search of docs/results.md, beside the published figures."""

from __future__ import annotations

import long_range_plan
import real_plan
from experiments import Experiment, Search

SPLIT_FILES = {
    "Photo": "amazon-photo",
    "Computers": "amazon-computer",
    "CS": "coauthor-cs",
    "Physics": "coauthor-physics",
}


def als(data: str, runs: int, suffix: str = "") -> Experiment:
    file = SPLIT_FILES.get(data)
    split = f"dataset.split_file {{data}}/splits/{file}_split.npz" if file else ""
    return Experiment(f"node/{data.lower()}-ALS{suffix}", runs, split)


def hoga(data: str, network: str, runs: int) -> Experiment:
    """GAT and GRAND are the HoGA networks with a single hop."""
    experiment = Experiment(f"node/{data.lower()}-HoGA-{network.removeprefix('HoGA-')}", runs)
    return experiment if network.startswith("HoGA") else hops(experiment, 1)


def hops(experiment: Experiment, count: int) -> Experiment:
    if count == 3:
        return experiment
    return experiment.variant(f"hops{count}", f"gnn.khop.max_hops {count}")


# Table 1 of the ALS paper.
ALS_PAPER = {
    "Minesweeper": (95.55, 1.05),
    "Tolokers": (86.09, 0.92),
    "Photo": (95.94, 0.28),
    "Computers": (92.11, 0.33),
    "CS": (96.22, 0.12),
    "Physics": (97.54, 0.07),
}
ALS = {data: als(data, 10) for data in ALS_PAPER}

# Tables 1 and 2 of the HoGA paper.
NETWORKS = "GAT", "HoGA-GAT", "GRAND", "HoGA-GRAND"
HOGA_PAPER = {
    "Cora": (81.6, 82.5, 83.0, 83.3),
    "CiteSeer": (71.3, 73.0, 70.2, 71.1),
    "Actor": (40.6, 60.6, 41.2, 48.3),
    "Photo": (91.6, 96.3, 95.5, 98.1),
    "Computers": (90.2, 93.0, 85.2, 92.8),
}
CITATIONS = "Cora", "CiteSeer"
HOGA = {
    data: {network: hoga(data, network, 20 if data in CITATIONS else 3) for network in NETWORKS}
    for data in HOGA_PAPER
}
SAMPLERS_PAPER = {
    "heuristic": (82.5, 73.0),
    "random": (81.4, 70.7),
    "random_walk": (81.1, 70.5),
    "bfs": (81.6, 69.6),
    "dfs": (81.3, 69.5),
}


def sampled(data: str, method: str) -> Experiment:
    base = hoga(data, "HoGA-GAT", 20)
    return base if method == "heuristic" else base.variant(method, f"gnn.khop.method {method}")


SAMPLERS = {
    method: {data: sampled(data, method) for data in CITATIONS} for method in SAMPLERS_PAPER
}

ALS_CHANGES = {
    "no attention": ("none", "gnn.als.attention False"),
    "symmetric attention": ("symmetric", "gnn.als.asym False"),
    "learned α": ("learned", "gnn.als.alpha 0"),
    **{f"K = {k}": (f"K{k}", f"gnn.als.skip_connections {k}") for k in (0, 3, 6)},
}
ONE_BLOCK = "gnn.layers_mp 1 gnn.als.skip_connections 1 optim.base_lr 0.01"
ALS_ABLATED = {
    data: als(data, 3).variant("small", f"{ONE_BLOCK} optim.max_epoch {epochs}")
    for data, epochs in {"Photo": 100, "Minesweeper": 300}.items()
}
ALS_ABLATION = {"asymmetric attention, fixed α, K = 1": ALS_ABLATED} | {
    label: {data: one.variant(*change) for data, one in ALS_ABLATED.items()}
    for label, change in ALS_CHANGES.items()
}


def layers(experiment: Experiment, count: int) -> Experiment:
    if count == 2:
        return experiment
    return experiment.variant(f"layers{count}", f"gnn.layers_mp {count}")


NARROW = "gnn.dim_inner 16 gnn.hoga.heads 2 gnn.khop.num_samples 1"
HOGA_ABLATED = {
    data: hoga(data, "HoGA-GAT", 3).variant("small", NARROW) for data in ("Cora", "Actor")
}
HOGA_ABLATION = {
    (k, n): {data: layers(hops(one, k), n) for data, one in HOGA_ABLATED.items()}
    for k, n in [*((k, 2) for k in (1, 2, 3, 4, 5)), *((3, n) for n in (1, 4, 8))]
}

# Three layers each, and the widths that come nearest to 20,000 parameters.
LRGB_SHARED = "gnn.layers_mp 3 optim.base_lr 0.005 optim.num_warmup_epochs 0"
LRGB_SETS = {
    "Peptides-func": ("peptides-func", "small", "optim.max_epoch 5 train.batch_size 32"),
    "CamVid": (
        "vocsuperpixels",
        "camvid",
        "dataset.dir {data}/samples optim.max_epoch 10 train.batch_size 8 "
        "train.eval_smoothing_metrics False",
    ),
}
LRGB_MODELS = {
    "ALS": ("ALS", "gnn.als.heads 2", (32, 34)),
    "ALS+": ("ALS", "gnn.layer_type alsplus posenc_RWSE.dim_pe 20", (25, 26)),
    "HoGA": ("HoGA", "", (38, 42)),
    "GatedGCN": ("ALS", "gnn.layer_type gatedgcnconv", (32, 34)),
    "GCN": ("ALS", "gnn.layer_type gcnconv", (52, 66)),
}
LRGB = {
    model: {
        data: Experiment(
            f"lrgb/{stem}-{config}",
            3,
            f"{budget} {LRGB_SHARED} gnn.dim_inner {width} {layer}".strip(),
            tag if model == config else f"{tag}-{model}".replace("+", "Plus"),
        )
        for (data, (stem, tag, budget)), width in zip(LRGB_SETS.items(), widths, strict=True)
    }
    for model, (config, layer, widths) in LRGB_MODELS.items()
}

# Minesweeper's and Cora's trials were picked one by one. CiteSeer's start from Cora's winner.
CORA_WINNER = (
    "gnn.dropout 0.8 gnn.hoga.heads 1 gnn.hoga.attention dot gnn.hoga.attn_dropout 0.3 "
    "gnn.hoga.beta [1,0.25,0.1] gnn.khop.num_samples 1 optim.weight_decay 0.0015 "
    "optim.scheduler none optim.max_epoch 300"
)
ANNEALED = als("Tolokers", 1).variant(
    "annealed",
    "gnn.dropout 0.35 optim.base_lr 0.02 optim.scheduler cosine_with_warmup "
    "optim.num_warmup_epochs 20 optim.max_epoch 500 train.eval_period 5",
)
# A study's first trial is its config, so a study of one scores just that.
COSTLY_TRIALS = {
    "long": "gnn.dropout 0.5 optim.max_epoch 1200",
    "wide": "gnn.dropout 0.5 optim.max_epoch 700 gnn.dim_inner 64 optim.base_lr 0.01",
    "attention": "gnn.dropout 0.5 optim.max_epoch 700 gnn.als.attention True",
}
SEARCHES = [
    Search(als("Photo", 1), "spaces/als-classic", 6),
    Search(ANNEALED, "spaces/als-dense", 6),
    *(Search(ANNEALED.variant(*one), "spaces/als-dense", 1) for one in COSTLY_TRIALS.items()),
    Search(hoga("CiteSeer", "HoGA-GAT", 3).variant("lean", CORA_WINNER), "spaces/hoga-citation", 6),
]
BEST_PUBLISHED = {
    "Minesweeper": 97.9,
    "Tolokers": 86.1,
    "Photo": 96.8,
    "Cora": 85.1,
    "CiteSeer": 73.1,
}
CORA_TUNED = Experiment("node/cora-HoGA-tuned", 20)
NARROW_WINNER = (
    "gnn.dim_inner 16 gnn.dropout 0.5 gnn.hoga.heads 2 gnn.hoga.attn_dropout 0.6 "
    "gnn.hoga.beta [1,0.5,0.33] optim.weight_decay 0.0002274 optim.max_epoch 250"
)
TUNED = {
    "Minesweeper": [als("Minesweeper", 10, "-tuned")],
    "Tolokers": [als("Tolokers", 10, "-tuned")],
    "Photo": [als("Photo", 10, "-tuned")],
    "Cora": [
        CORA_TUNED,
        CORA_TUNED.variant("hops1", "gnn.khop.max_hops 1 gnn.hoga.beta [1]"),
        CORA_TUNED.variant("narrow", NARROW_WINNER),
    ],
    "CiteSeer": [Experiment("node/citeseer-HoGA-tuned", 20)],
}


def cells(*tables: dict) -> list[Experiment]:
    return [one for table in tables for row in table.values() for one in row.values()]


SECTIONS: dict[str, list[Experiment] | list[Search]] = {
    "als": list(ALS.values()),
    "hoga": cells(HOGA),
    "samplers": cells(SAMPLERS),
    "ablations": cells(ALS_ABLATION, HOGA_ABLATION),
    "lrgb": cells(LRGB),
    "searches": SEARCHES,
    "tuned": [one for row in TUNED.values() for one in row],
    **long_range_plan.SECTIONS,
    **real_plan.SECTIONS,
}
