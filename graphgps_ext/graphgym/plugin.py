"""What registering a layer, and so `import graphgps_ext`, adds to GraphGym."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from yacs.config import CfgNode

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym import als, alsplus, hoga
from graphgps_ext.graphgym.adapters import looked_up
from graphgps_ext.graphgym.batch_transforms import adapt_loaders
from graphgps_ext.graphgym.benchmarks import (
    BenchmarkEdge,
    LabelledNodeHead,
    last_node,
    load_our_benchmark,
)
from graphgps_ext.graphgym.budget import adapt_model_builder
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.layer_defaults import follow_merges
from graphgps_ext.graphgym.precomputation import is_precomputation_skipped, load_precomputed
from graphgps_ext.graphgym.registry import (
    LAYERS,
    Diagnostics,
    LayerKind,
    Transform,
    call_plainly,
    registered_name,
)
from graphgps_ext.graphgym.surroundings import adapt_surroundings
from graphgps_ext.graphgym.tracking import check_tracking


def register_layer(
    name: str,
    build: Callable[[int, int], Module],
    call: Callable[[Any, Tensor, Data], Tensor] = call_plainly,
    *,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    precompute: Callable[[], Transform | None] | None = None,
    diagnostics: Diagnostics | None = None,
    weighted: bool = False,
    defaults: Callable[[], Mapping[str, Any]] = dict,
    per_batch: Callable[[], Transform | None] | None = None,
) -> None:
    """Make a layer selectable by `gnn.layer_type` and `gt.layer_type`, in `train` and in hosts.

    Args:
        name: What a config calls it, in any letter case. Registering it again replaces it.
        build: Takes the input and output widths, and returns the module. It may read `cfg`.
        call: Takes that module, the node features [N, in] and the batch, and returns [N, out].
            By default it passes the features and `edge_index`.
        options: Groups of keys under `cfg.gnn`, with their defaults.
        precompute: Returns a transform that adds attributes to a graph, or None if the config
            needs none. It is applied once to each graph, or to each part of a graph that is cut.
        diagnostics: What `train` records about the layer.
        weighted: Whether `call` uses a user's edge weights. If there are any, they are in
            `batch.edge_weight`, and `cfg.share.weighted` is True.
        defaults: Returns values for other keys, such as `gnn.l2norm`, which hold where a config
            that selects the layer does not set them.
        per_batch: Like `precompute`, but its transform is applied to each batch in the loader's
            workers. Some loaders skip it, so `call` must manage without its results.

    Examples:
        >>> from torch_geometric.nn import GraphConv
        >>> register_layer("plain", build=GraphConv)  # for gnn.layer_type: plain
    """
    name, options = name.lower(), options or {}
    if "+" in name or (name in register.layer_dict and name not in LAYERS):
        raise InputError(f"A layer cannot be called '{name}': it has a + or is GraphGym's already.")
    for group in options:
        if not isinstance(cfg.gnn.get(group, {}), dict):
            raise InputError(f"gnn.{group} is a config key, and cannot be a group of options too.")
    LAYERS[name] = LayerKind(
        build, call, options, precompute, diagnostics, weighted, defaults, per_batch
    )
    register.layer_dict[name] = partial(looked_up, name)
    add_options(cfg)  # GraphGym filled it when it was imported, and may not do so again.


@cache
def register_plugin() -> None:
    for module in als, alsplus, hoga:
        register_layer(**module.LAYER)
    register.pooling_dict.setdefault("last_node", last_node)
    register.edge_encoder_dict.setdefault("BenchmarkEdge", BenchmarkEdge)
    register.head_dict.setdefault("labelled_node", LabelledNodeHead)
    register.register_config("graphgps_ext", add_options)
    register.register_config("graphgps_ext.loader", lambda _: put_loader_first())
    put_loader_first()
    follow_merges()
    adapt_surroundings()
    adapt_loaders()
    adapt_model_builder()


def add_options(config: CfgNode) -> None:
    """Add the layers' keys.

    Under `gnn` they collide with nothing, and go with pretrained models.
    """
    for kind in LAYERS.values():
        for group, defaults in kind.options.items():
            config.gnn[group] = CfgNode(copy.deepcopy({**defaults}) | config.gnn.get(group, {}))
    config.dataset.setdefault("cache_dir", "")
    config.gnn.setdefault("head_l2norm", True)
    config.model.setdefault("max_parameters", 0)
    config.model.setdefault("size_like", "")
    config.share.setdefault("dim_edge", 0)
    config.share.setdefault("replaced_defaults", [])
    config.share.setdefault("has_planned_folder", False)


def put_loader_first() -> None:
    """Put our loader first. GraphGym takes the first that answers, and a host's always does."""
    loaders = {"graphgps_ext": load} | register.loader_dict
    register.loader_dict.clear()
    register.loader_dict.update(loaders)


def load(format_name: str, name: str, _: str) -> Any:
    """Load data for GraphGym, and do what must happen once a host's config is complete.

    Every host loads its data after its config, and before it builds a model or logs.
    """
    # A host's network may look the config's own spelling up.
    for spelling in cfg.gnn.layer_type, cfg.get("gt", {}).get("layer_type"):
        if layer := registered_name(spelling):
            register.layer_dict[spelling] = register.layer_dict[layer]
    if not is_precomputation_skipped():
        check_tracking()
        if (graphs := load_precomputed()) is not None:
            return graphs
    return load_our_benchmark(format_name, name)
