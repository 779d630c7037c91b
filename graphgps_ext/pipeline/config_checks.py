"""Refusing a config that our commands cannot run, before anything starts."""

from torch_geometric.graphgym import register

from graphgps_ext.common.config import Config
from graphgps_ext.errors import (
    USE_A_HOST,
    InputError,
    check_at_least,
    check_built_in,
    check_choice,
    check_dropout,
)
from graphgps_ext.graphgym.registry import selected_layers
from graphgps_ext.pipeline.lending import default_settings, lent
from graphgps_ext.pipeline.losses import LOSSES

# GraphGym's and the hosts' keys of which only the default is implemented.
FIXED = (
    *("print", "custom_metrics", "tensorboard_each_run", "view_emb", "gpu_mem"),
    *("benchmark", "model.thresh", "model.edge_decoding", "model.size_average"),
    *("dataset.shuffle_split", "dataset.transform", "dataset.remove_feature"),
    *("dataset.edge_train_mode", "dataset.edge_negative_sampling_ratio"),
    *("dataset.resample_disjoint", "dataset.cache_save", "dataset.cache_load"),
    *("train.mode", "train.sample_node", "val.sample_node"),
    *("train.skip_train_eval", "train.epoch_resume", "train.ckpt_clean"),
)
POSITIVE = (
    *("optim.max_epoch", "optim.batch_accumulation", "num_threads", "gnn.dim_inner"),
    *("train.eval_period", "train.ckpt_period", "train.batch_size", "devices", "num_nodes"),
    "train.train_parts",
)
NOT_NEGATIVE = (
    *("seed", "num_workers", "dataset.split_index", "train.patience", "gnn.layers_pre_mp"),
    *("optim.base_lr", "optim.weight_decay", "optim.num_warmup_epochs"),
    *("optim.clip_grad_norm_value", "train.ckpt_minutes", "train.batches_per_epoch"),
)
READ_ONLY_BY = {
    "optim.beta2": ("optim.optimizer", "adamW"),
    **dict.fromkeys(("gnn.virtual_node", "gnn.ffn"), ("model.type", "custom_gnn")),
}
# Past these, a typing mistake is likelier than a model that fits in any machine.
LARGEST = {
    **dict.fromkeys(("gnn.dim_inner", "gt.dim_hidden", "gnn.grand.key_channels"), 16_384),
    **dict.fromkeys(
        ("gnn.layers_mp", "gnn.layers_pre_mp", "gnn.layers_post_mp", "gt.layers"), 1024
    ),
    **dict.fromkeys(("posenc_LapPE.layers", "posenc_RWSE.layers"), 1024),
}
HEADS_OF_HOSTS = "edge", "link_pred", "labelled_node"
LARGEST_OPTION = dict.fromkeys(("heads", "skip_connections"), 1024)  # in any layer's group
CHOICES = {
    "metric_agg": ("argmax", "argmin"),
    "accelerator": ("auto", "cpu", "cuda", "mps"),
    "precision": ("32", "bf16-mixed", "16-mixed"),
    "dataset.version": (1, 2),
}
TRUE_FALSE_OR_NONE = "gnn.ffn", "dataset.preprocess", "dataset.to_undirected"
BUILT_IN = {
    **dict.fromkeys(("train.sampler", "val.sampler"), ("full_batch", "cluster")),
    "dataset.task": ("node", "graph", "link_pred"),
    "dataset.task_type": tuple(LOSSES),
}


def check_values(config: Config) -> None:
    """Check each key by itself, and then those that depend on one another."""
    defaults = Config(default_settings())
    for key in FIXED:
        if config[key] != (only := defaults[key]):
            raise InputError(f"`train` supports only {key} {only}, not {config[key]}. {USE_A_HOST}")
    check_at_least(1, **{key: config[key] for key in POSITIVE})
    check_at_least(0, **{key: config[key] for key in NOT_NEGATIVE})
    check_dropout(**{"gnn.dropout": config.gnn.dropout})
    for key, value in config.items():
        most = LARGEST.get(key) or LARGEST_OPTION.get(key.split(".")[-1])
        if most and isinstance(value, int) and value > most:
            raise InputError(f"{key} is {value:,}, and {most:,} is the most.")
        if key in TRUE_FALSE_OR_NONE and value is not None:
            check_choice(key, value, (True, False))
    for key, choices in CHOICES.items():
        check_choice(key, config[key], choices)
    for key, names in BUILT_IN.items():
        check_built_in(key, config[key], names)
    if not 0 <= config.optim.beta2 < 1:
        raise InputError(f"optim.beta2 must be at least 0 and below 1, not {config.optim.beta2}.")
    if (seed := config.dataset.split_seed) is not None and (type(seed) is not int or seed < 0):
        raise InputError(f"dataset.split_seed must be a whole number from 0 on, not {seed!r}.")
    for key, (other, needed) in READ_ONLY_BY.items():
        if config[key] is not False and config[key] != defaults[key] and config[other] != needed:
            raise InputError(f"{key} needs {other} {needed}, not {config[other]}.")
    check_combinations(config)


def check_combinations(config: Config) -> None:
    data, sampler = config.dataset, config.train.sampler
    for key in "dataset.normalize_features", "dataset.center_features":
        if config[key] and data.node_encoder and data.node_encoder_name.startswith("Atom"):
            raise InputError(f"{key} would spoil the codes that the Atom encoder reads.")
    if config.val.sampler == "cluster" != sampler:
        raise InputError("val.sampler cluster needs train.sampler cluster.")
    if data.task != "link_pred":
        return
    if config.gnn.head not in ("default", "inductive_edge") or sampler != "full_batch":
        raise InputError("dataset.task link_pred needs the default gnn.head and train.sampler.")
    if data.split_file or data.split_mode not in ("standard", "random", "stratified"):
        raise InputError("dataset.task link_pred splits the links at random, by dataset.split.")


def check_components(config: Config) -> None:
    """Check that every network, encoder and the like that the config names is registered."""
    with lent(config):
        selected = selected_layers()
        choices = {
            "model.type": register.network_dict,
            "model.graph_pooling": register.pooling_dict,
            "gnn.head": [name for name in register.head_dict if name not in HEADS_OF_HOSTS],
            "gnn.stage_type": register.stage_dict,
            "gnn.act": register.act_dict,
            "optim.optimizer": register.optimizer_dict,
            "optim.scheduler": [name for name in register.scheduler_dict if name],
        }
        if config.model.type == "gnn" and "gnn.layer_type" not in selected:
            choices["gnn.layer_type"] = register.layer_dict
        if config.dataset.node_encoder:
            choices["dataset.node_encoder_name"] = register.node_encoder_dict.keys() - {"Integer"}
        if config.dataset.edge_encoder:
            choices["dataset.edge_encoder_name"] = register.edge_encoder_dict
        if len(register.loss_dict) == 1:  # A loss of the user's own does not show its name.
            choices["model.loss_fun"] = LOSSES[config.dataset.task_type]
        for key, known in choices.items():
            check_built_in(key, config[key], sorted(known))

    if config.gnn.head == "inductive_edge" and config.dataset.task_type != "classification":
        raise InputError("gnn.head inductive_edge needs dataset.task_type classification.")
    network = config.model.type
    key = "gt.layer_type" if network == "GPSModel" else "gnn.layer_type"
    if selected and key not in selected:
        raise InputError(f"The network '{network}' ignores {min(selected)}; it reads {key}.")
