"""Registered layers in the shapes that GraphGym's and GraphGPS's networks expect."""

from typing import Any

from torch import Tensor
from torch.nn import BatchNorm1d, Identity, Linear, Module, Sequential
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.models.layer import LayerConfig

from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.precomputation import complete_part
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.nn.dropout import Dropout


class Adapter(Module):
    """A registered layer.

    A module whose `is_whole_block` is True has its own residual, norm and activation, and gets
    none from its surroundings. It is given their rate in its attribute `dropout`.
    """

    def __init__(self, name: str, dim_in: int, dim_out: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.name = name
        self.conv = LAYERS[name].build(dim_in, dim_out)
        if self.is_whole_block:
            vars(self.conv).update(dropout=dropout)

    @property
    def is_whole_block(self) -> bool:
        return getattr(self.conv, "is_whole_block", False)

    def convolve(self, x: Tensor, batch: Data) -> Tensor:
        complete_part(batch)
        return LAYERS[self.name].call(self.conv, x, batch)

    def update(self, x: Tensor, batch: Data) -> Tensor:
        """Return the layer's output for a caller that will add `x` to it."""
        out = self.convolve(x, batch)
        return out - x if self.is_whole_block and out.shape == x.shape else out


class GraphGymLayer(Adapter):
    """A layer of the stock `gnn` model, which adds the norm, dropout and activation."""

    def __init__(self, name: str, layer_config: LayerConfig, **_: Any) -> None:
        super().__init__(name, layer_config.dim_in, layer_config.dim_out, layer_config.dropout)
        self.is_added = cfg.model.type == "gnn" and cfg.gnn.stage_type == "skipsum"

    def forward(self, batch: Data) -> Data:
        batch.x = (self.update if self.is_added else self.convolve)(batch.x, batch)
        return batch


class FeedForward(Module):
    """What `gnn.ffn` adds to a block, as in GNNPlus: a residual MLP between two batch norms."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.before, self.after = BatchNorm1d(width), BatchNorm1d(width)
        act, drop = register.act_dict[cfg.gnn.act](), Dropout(dropout)
        self.mlp = Sequential(Linear(width, 2 * width), act, drop, Linear(2 * width, width), drop)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        return self.after(x + self.mlp(x))


class ResidualBlock(Adapter):
    """A block of `custom_gnn`: x + Dropout(act(conv(x))), and then `FeedForward` under `ffn`."""

    def __init__(
        self,
        name: str,
        dim_in: int,
        dim_out: int,
        dropout: float = 0.0,
        residual: bool = True,
        ffn: bool = False,
        **_: Any,
    ) -> None:
        super().__init__(name, dim_in, dim_out, dropout)
        self.act = register.act_dict[cfg.gnn.act]()
        self.dropout = Dropout(dropout)
        self.residual = residual
        self.ffn = FeedForward(dim_out, dropout) if ffn and not self.is_whole_block else Identity()

    def forward(self, batch: Data) -> Data:
        batch.x = self.features(batch)
        return batch

    def features(self, batch: Data) -> Tensor:
        out = self.convolve(batch.x, batch)
        if self.is_whole_block:
            return out
        out = self.dropout(self.act(out))
        return self.ffn(batch.x + out if self.residual else out)


class SpatialBlock(ResidualBlock):
    """A block for `build_spatial_layer`, whose caller may want features to mix with others."""

    def __init__(
        self,
        name: str,
        layer_config: LayerConfig,
        with_node_residual: bool = True,
        overwrite_x: bool = True,
        **_: Any,
    ) -> None:
        dim_in, dim_out = layer_config.dim_in, layer_config.dim_out
        residual = with_node_residual and dim_in == dim_out
        super().__init__(name, dim_in, dim_out, layer_config.dropout, residual)
        self.overwrite_x = overwrite_x

    def forward(self, batch: Data) -> Any:
        if self.overwrite_x:
            return super().forward(batch)
        is_added_later = self.is_whole_block and not self.residual
        return self.update(batch.x, batch) if is_added_later else self.features(batch)


def looked_up(name: str, *args: Any, **kwargs: Any) -> Adapter:
    """Build a layer for `layer_dict`. A network that names the widths expects a whole block."""
    if "in_dim" in kwargs:
        return ResidualBlock(name, kwargs.pop("in_dim"), kwargs.pop("out_dim"), **kwargs)
    return GraphGymLayer(name, *args, **kwargs)


class LocalModel(Adapter):
    """The local model of a GPS layer, which adds dropout, the residual and the norm."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__(name, width, width)
        self.lent_batch: Data | None = None

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        batch, self.lent_batch = self.lent_batch, None
        return self.update(x, batch)
