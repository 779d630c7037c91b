"""`custom_gnn` and `GPSModel`: encoders, a stack of layers of one width, and a head."""

from collections import OrderedDict
from collections.abc import Callable

from torch import Tensor
from torch.nn import Identity, Linear, Module, Sequential
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.gnn import FeatureEncoder, GNNPreMP
from torch_geometric.nn import global_mean_pool

from graphgps_ext.errors import InputError, check_at_least
from graphgps_ext.graphgym.adapters import FeedForward
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.pipeline.networks.gps import GPSLayer
from graphgps_ext.pipeline.networks.message_passing import activation, custom_gnn_layer


class VirtualNode(Module):
    """A state for each graph, which reads the mean of its nodes and is then added to each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = Sequential(Linear(width, width), activation(), Linear(width, width))

    def forward(self, batch: Data) -> Tensor:
        state = batch.get("virtual_state", 0)
        state = state + self.mlp(state + global_mean_pool(batch.x, batch.batch))
        batch.virtual_state = state
        return state if batch.batch is None else state.index_select(0, batch.batch)


class Block(Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.update = custom_gnn_layer(cfg.gnn.layer_type, width)
        is_whole = getattr(self.update, "is_whole_block", False)
        self.residual = cfg.gnn.residual or is_whole
        self.ffn = (
            FeedForward(width, cfg.gnn.dropout) if cfg.gnn.ffn and not is_whole else Identity()
        )
        self.virtual_node = VirtualNode(width) if cfg.gnn.virtual_node else None

    def forward(self, batch: Data) -> Data:
        if self.virtual_node is not None:
            batch.x = batch.x + self.virtual_node(batch)
        update = self.update(batch)
        batch.x = self.ffn(batch.x + update if self.residual else update)
        return batch


def stack(dim_in: int, dim_out: int, layer: Callable[[int], Module], depth: int) -> Sequential:
    width = cfg.gnn.dim_inner
    parts = OrderedDict(encoder=FeatureEncoder(dim_in))
    dim_in = parts["encoder"].dim_in
    if cfg.gnn.layers_pre_mp:
        parts["pre_mp"] = GNNPreMP(dim_in, width, cfg.gnn.layers_pre_mp)
    elif dim_in != width:
        raise InputError(
            f"Nothing takes the {dim_in} node features to gnn.dim_inner {width}. Set "
            "dataset.node_encoder True and dataset.node_encoder_name LinearNode."
        )
    parts["layers"] = Sequential(*(layer(width) for _ in range(depth)))
    parts["post_mp"] = register.head_dict[cfg.gnn.head](dim_in=width, dim_out=dim_out)
    return Sequential(parts)


def custom_gnn(dim_in: int, dim_out: int) -> Sequential:
    check_at_least(0, **{"gnn.layers_mp": cfg.gnn.layers_mp})
    return stack(dim_in, dim_out, Block, cfg.gnn.layers_mp)


def gps_model(dim_in: int, dim_out: int) -> Sequential:
    check_at_least(1, **{"gt.layers": cfg.gt.layers})
    if cfg.gt.dim_hidden != cfg.gnn.dim_inner:
        raise InputError(
            f"gt.dim_hidden and gnn.dim_inner must be equal, not {cfg.gt.dim_hidden} and "
            f"{cfg.gnn.dim_inner}."
        )
    return stack(dim_in, dim_out, GPSLayer, cfg.gt.layers)


NETWORKS = {"custom_gnn": custom_gnn, "GPSModel": gps_model}
