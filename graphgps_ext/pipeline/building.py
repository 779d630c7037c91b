"""From a config to its model."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric.graphgym import create_model
from torch_geometric.graphgym.models.gnn import FeatureEncoder
from torch_geometric.graphgym.models.layer import BatchNorm1dEdge, new_layer_config

from graphgps_ext.common.config import Config
from graphgps_ext.graphgym.budget import NO_BUDGET, WIDTH_KEYS, fit_width
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.lending import call_with, lent


def build(config: Config, pretrained: Pretrained | None = None) -> Module:
    """Build a model on the CPU, for a config that has the widths of its data, as `RunData`'s does.

    Some layers read `cfg` as they run, so call the model with that config lent.
    """
    with lent(config, config.seed):
        model = create_model(to_device=False).model
        for module in model.modules():
            if isinstance(module, FeatureEncoder):
                mend_edge_norm(module, config)
    for module in model.modules():
        if isinstance(module, BatchNorm1d):
            module.register_forward_pre_hook(use_running_statistics_for_one_row)
            module.register_forward_hook(resume_training)
    if config.share.label_spread:
        for name in "label_mean", "label_spread":
            model.register_buffer(name, torch.tensor(config.share[name]), persistent=False)
        model.register_forward_hook(in_label_units)
    if pretrained is not None:
        pretrained.load_into(model, config)
    return model


def with_fitted_width(config: Config, pretrained: Pretrained | None = None) -> Config:
    """Turn a budget of parameters into a width. A pretrained network keeps its own."""
    if pretrained is not None:
        return config | NO_BUDGET | {key: pretrained.config[key] for key in WIDTH_KEYS}
    if not (config.model.max_parameters or config.model.size_like):
        return config

    def network() -> Module:
        return create_model(to_device=False).model

    budget = config.model.max_parameters, config.model.size_like
    line, fitted = call_with(config | NO_BUDGET, partial(fit_width, network, *budget))
    return fitted | {"share.notes": [*config.share.notes, line]}


def count_parameters(model: Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def load_weights(model: Module, weights: dict[str, Tensor]) -> None:
    model.load_state_dict({key.removeprefix("model."): value for key, value in weights.items()})


def mend_edge_norm(encoder: Any, config: Config) -> None:
    """Give the norm of `dataset.edge_encoder_bn` the edges, where the nodes do not fit it.

    GraphGym and the hosts apply it to the node features. Where they can, so do we, to equal them.
    """
    if hasattr(encoder, "edge_encoder_bn") and encoder.dim_in != config.gnn.dim_inner:
        options = new_layer_config(config.gnn.dim_inner, -1, -1, False, False, config)
        encoder.edge_encoder_bn = BatchNorm1dEdge(options)


def in_label_units(model: Any, _: Any, result: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    return result[0] * model.label_spread + model.label_mean, result[1]


def use_running_statistics_for_one_row(norm: Any, inputs: tuple[Tensor, ...]) -> None:
    """Put a batch norm into evaluation mode for a single row, which has no variance."""
    norm.was_training = norm.training
    norm.training &= inputs[0].numel() > norm.num_features


def resume_training(norm: Any, *_: Any) -> None:
    norm.training = norm.was_training
