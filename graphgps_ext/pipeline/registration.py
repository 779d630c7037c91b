"""Options and components that only our own commands register, so that a host never meets them."""

from collections.abc import Mapping
from typing import Any

from torch.nn import GELU
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import set_cfg
from torch_geometric.graphgym.models.head import GNNNodeHead
from yacs.config import CfgNode

from graphgps_ext.compat import has
from graphgps_ext.config_files import flatten
from graphgps_ext.graphgym import register_plugin
from graphgps_ext.pipeline import losses, optimization
from graphgps_ext.pipeline.networks import encoders, heads
from graphgps_ext.pipeline.networks.lrgb_networks import NETWORKS as LRGB_NETWORKS
from graphgps_ext.pipeline.networks.node_networks import NETWORKS as NODE_NETWORKS
from graphgps_ext.pipeline.options import add_options


def register_builtins() -> None:
    """What the user has registered under the same names stays."""
    register_plugin()
    additions: list[tuple[dict[str, Any], dict[str, Any]]] = [
        (register.config_dict, {"graphgps_ext.builtins": add_options}),
        (register.act_dict, {"gelu": GELU}),
        (register.network_dict, NODE_NETWORKS | LRGB_NETWORKS),
        (register.node_encoder_dict, encoders.NODE_ENCODERS),
        (register.edge_encoder_dict, encoders.EDGE_ENCODERS),
        (register.head_dict, heads.HEADS),
        (register.loss_dict, {"graphgps_ext": losses.protocol_loss}),
        (register.optimizer_dict, optimization.OPTIMIZERS),
        (register.scheduler_dict, optimization.SCHEDULERS),
    ]
    for registry, entries in additions:
        registry.update(entries | registry)
    if not has("torch-geometric", "2.4"):
        GNNNodeHead._apply_index = rows_of_split


def default_config() -> CfgNode:
    defaults = CfgNode()
    set_cfg(defaults)
    return defaults


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out those of some dotted keys that have their default values."""
    defaults = dict(flatten(default_config()))
    return {key: value for key, value in settings.items() if value != defaults.get(key)}


def rows_of_split(_: Any, batch: Any) -> Any:
    """A later PyG's rule: a batch that names no split gives all its rows."""
    rows = batch[f"{batch.split}_mask"] if "split" in batch else slice(None)
    return batch.x[rows], None if batch.y is None else batch.y[rows]
