"""The keys that our commands add to GraphGym's. `docs/config.md` explains them."""

from typing import Any

from yacs.config import CfgNode

ENCODING = {"enable": False, "model": "none", "dim_pe": 16, "layers": 3, "raw_norm_type": "none"}

# With the hosts' defaults, but for gt.layer_type and wandb.
SHARED_WITH_HOSTS: dict[str, Any] = {
    "name_tag": "",
    "round": 5,
    "run_dir": "",  # GraphGym adds it once a config is loaded, so stored configs have it.
    "run_multiple_splits": [],
    "dataset": {"split_mode": "standard", "split_index": 0, "slic_compactness": 10},
    "train": {"mode": "custom", "eval_smoothing_metrics": False},
    "optim": {
        "batch_accumulation": 1,
        "num_warmup_epochs": 50,
        "clip_grad_norm": False,
        "clip_grad_norm_value": 1.0,
    },
    "gnn": {"residual": False},
    "gt": {
        "layer_type": "CustomGatedGCN+Transformer",
        "layers": 3,
        "n_heads": 8,
        "dim_hidden": 64,
        "dropout": 0.0,
        "attn_dropout": 0.0,
        "layer_norm": False,
        "batch_norm": True,
    },
    "posenc_LapPE": {
        **ENCODING,
        "eigen": {"laplacian_norm": "sym", "eigvec_norm": "L2", "max_freqs": 10},
    },
    "posenc_RWSE": {**ENCODING, "kernel": {"times": [], "times_func": ""}},
    "pretrained": {"dir": "", "reset_prediction_head": True, "freeze_main": False},
    "wandb": {"use": False, "entity": "", "project": "graphgps_ext", "name": ""},
}

OURS: dict[str, Any] = {
    "devices": 1,  # An old PyG has None.
    "num_nodes": 1,
    "precision": "32",
    "share": {
        "weighted": False,
        "label_mean": [],
        "label_spread": [],
        "states_task": True,
        "notes": [],  # of the defaults that a layer has changed
    },
    "dataset": {
        "split": [0.6, 0.2, 0.2],
        "split_file": "",
        "normalize_features": False,
        "center_features": False,
        "split_seed": None,  # The run's seed.
        "version": 2,
        "preprocess": None,  # Becomes True for the user's files, and False for benchmarks.
        "to_undirected": None,  # As the data says, and both ways for a table that does not.
        "node_table": "",
        "columns": {
            **{n: n for n in ("id", "source", "target", "graph", "split", "smiles", "weight")},
            # yacs lets None be replaced by a name and by a list of names alike.
            "label": None,
            "ignore": None,
            "categorical": None,
            "keep": None,
            "bounds": None,
            "node_kinds": None,
        },
    },
    "train": {
        "eval_period": 1,
        "patience": 0,
        "ckpt_minutes": 5.0,
        "train_parts": 100,
        "deterministic": False,
        "batches_per_epoch": 0,
    },
    "model": {"typical_nodes": 1},
    "optim": {"beta2": 0.999, "fused": False},
    "gnn": {
        "virtual_node": False,
        "ffn": None,  # ALS+ has a feed-forward part, and other layers have none.
        "appnp": {"alpha": 0.1, "steps": 10},
        "grand": {
            "input_dropout": 0.0,
            "key_channels": 16,
            "nonlinear": False,
            "time": 4.0,
            "method": "rk4",
            "step_size": 1.0,
            "tol": 1e-3,
            "adjoint": False,
        },
    },
}


def add_options(config: CfgNode) -> None:
    for options in SHARED_WITH_HOSTS, OURS:
        for key, value in CfgNode(options).items():
            if isinstance(config.get(key), CfgNode):
                config[key].update(value)
            else:
                config[key] = value
