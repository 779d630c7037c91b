"""Registered layers in the shapes that GraphGym's and GraphGPS's networks expect."""

import warnings
from typing import Any

from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.layer import LayerConfig

from graphgps_ext.graphgym.precomputation import complete_part
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.nn.dropout import Dropout


class Adapter(Module):
    def __init__(self, name: str, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.name = name
        self.conv = LAYERS[name].build(dim_in, dim_out)

    def convolve(self, x: Tensor, batch: Data) -> Tensor:
        complete_part(batch)
        return LAYERS[self.name].call(self.conv, x, batch)


class GraphGymLayer(Adapter):
    """For the stock `gnn` model, which adds the norm, dropout and activation."""

    def __init__(self, name: str, layer_config: LayerConfig, **_: Any) -> None:
        super().__init__(name, layer_config.dim_in, layer_config.dim_out)

    def forward(self, batch: Data) -> Data:
        batch.x = self.convolve(batch.x, batch)
        return batch


class ResidualBlock(Adapter):
    """For `custom_gnn`: x + Dropout(act(conv(x)))."""

    def __init__(
        self,
        name: str,
        dim_in: int,
        dim_out: int,
        dropout: float = 0.0,
        residual: bool = True,
        **others: Any,
    ) -> None:
        super().__init__(name, dim_in, dim_out)
        if others.get("ffn"):
            warnings.warn(
                f"gnn.ffn is ignored: a block of '{name}' has no feed-forward part.", stacklevel=1
            )
        self.act = register.act_dict[cfg.gnn.act]()
        self.dropout = Dropout(dropout)
        self.residual = residual

    def forward(self, batch: Data) -> Data:
        batch.x = self.features(batch)
        return batch

    def features(self, batch: Data) -> Tensor:
        out = self.dropout(self.act(self.convolve(batch.x, batch)))
        return batch.x + out if self.residual else out


class SpatialBlock(ResidualBlock):
    """For `build_spatial_layer`, whose caller may want features to mix with others."""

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
        return super().forward(batch) if self.overwrite_x else self.features(batch)


def looked_up(name: str, *args: Any, **kwargs: Any) -> Adapter:
    """What `layer_dict` holds. A network that names the widths expects a whole block."""
    if "in_dim" in kwargs:
        return ResidualBlock(name, kwargs.pop("in_dim"), kwargs.pop("out_dim"), **kwargs)
    return GraphGymLayer(name, *args, **kwargs)


class LocalModel(Adapter):
    """For a GPS layer, which adds dropout, the residual and the norm, but passes only tensors."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__(name, width, width)
        self.lent_batch: Data | None = None

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        batch, self.lent_batch = self.lent_batch, None
        return self.convolve(x, batch)
