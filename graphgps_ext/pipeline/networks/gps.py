"""The GPS layer of Rampášek et al."""

from torch import Tensor
from torch.nn import (
    BatchNorm1d,
    Identity,
    Linear,
    Module,
    ModuleList,
    MultiheadAttention,
    Sequential,
)
from torch_geometric.data import Data
from torch_geometric.nn import LayerNorm
from torch_geometric.utils import to_dense_batch

from graphgps_ext.errors import InputError, check_built_in, check_dropout
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.widths import head_width
from graphgps_ext.kernels.cache import derived
from graphgps_ext.nn.dropout import Dropout
from graphgps_ext.pipeline.networks.message_passing import activation, gps_layer


class GlobalAttention(Module):
    """Attention between all the nodes of each graph."""

    def __init__(self, width: int) -> None:
        super().__init__()
        head_width(width, cfg.gt.n_heads, "gt.n_heads")
        self.attend = MultiheadAttention(
            width, cfg.gt.n_heads, cfg.gt.attn_dropout, batch_first=True
        )
        self.dropout = Dropout(cfg.gt.dropout)

    def forward(self, batch: Data) -> Tensor:
        graphs = batch.edge_index.new_zeros(len(batch.x)) if batch.batch is None else batch.batch
        padding, slots = derived([graphs], padded_layout, lambda: padded_layout(graphs))
        x = batch.x.new_zeros(padding.numel(), batch.x.size(1)).index_copy(0, slots, batch.x)
        x = x.unflatten(0, padding.shape)
        out, _ = self.attend(x, x, x, key_padding_mask=padding, need_weights=False)
        return self.dropout(out.flatten(0, 1).index_select(0, slots))


def padded_layout(graph_of_node: Tensor) -> tuple[Tensor, Tensor]:
    """Return the empty places [graphs, most nodes], and each node's. All layers share its waits."""
    present = to_dense_batch(graph_of_node, graph_of_node)[1]
    return ~present, present.flatten().nonzero()[:, 0]


class GPSNorm(Module):
    """A GPS layer's norm. Its layer norm is PyG's, over all the nodes and channels of a graph."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.per_graph = cfg.gt.layer_norm
        kind = LayerNorm if self.per_graph else BatchNorm1d if cfg.gt.batch_norm else Identity
        self.norm = kind(width)

    def forward(self, x: Tensor, batch: Data) -> Tensor:
        return self.norm(x, batch.batch) if self.per_graph else self.norm(x)


class GPSLayer(Module):
    """h = Σ Norm(x + branch(x)) over a local and a global branch, and then Norm(h + MLP(h))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        local, overall = chosen_branches()
        self.branches = ModuleList()
        if local != "none":
            self.branches.append(gps_layer(local, width))
        if overall != "none":
            self.branches.append(GlobalAttention(width))
        self.norms = ModuleList(GPSNorm(width) for _ in self.branches)
        drop = Dropout(cfg.gt.dropout)
        self.mlp = Sequential(
            Linear(width, 2 * width), activation(), drop, Linear(2 * width, width), drop
        )
        self.last_norm = GPSNorm(width)

    def forward(self, batch: Data) -> Data:
        pairs = zip(self.branches, self.norms)
        first, *others = (norm(batch.x + branch(batch), batch) for branch, norm in pairs)
        h = sum(others, first)
        batch.x = self.last_norm(h + self.mlp(h), batch)
        return batch


def chosen_branches() -> tuple[str, str]:
    """Check the keys under `gt`, and return the names of the local and the global layer."""
    gt = cfg.gt
    local, plus, overall = gt.layer_type.lower().partition("+")
    if not plus or local == overall == "none":
        raise InputError(
            f"gt.layer_type must name a local and a global layer, as in ALS+Transformer, and not "
            f"'{gt.layer_type}'. One of them may be None."
        )
    check_built_in("global layer in gt.layer_type", overall, ["transformer", "none"])
    check_dropout(**{"gt.dropout": gt.dropout, "gt.attn_dropout": gt.attn_dropout})
    if gt.layer_norm and gt.batch_norm:
        raise InputError("gt.layer_norm and gt.batch_norm exclude each other; set one to False.")
    return local, overall
