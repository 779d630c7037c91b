"""Our layers in the three shapes that GraphGym's and GraphGPS's networks expect."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.layer import LayerConfig

from graphgps_ext.graphgym import als, hoga
from graphgps_ext.nn.dropout import Dropout


class LayerKind(NamedTuple):
    options: dict[str, dict[str, Any]]  # groups under cfg.gnn, with their defaults
    build: Callable[[int, int], Module]
    call: Callable[[Any, Tensor, Data], Tensor]


LAYERS = {
    "als": LayerKind({"als": als.OPTIONS}, als.build, als.call),
    "hoga": LayerKind(hoga.OPTIONS, hoga.build, hoga.call),
}


def selected_layers() -> dict[str, str]:
    """The config keys that name one of our layers, each with that layer."""
    names = {"gnn.layer_type": cfg.gnn.layer_type}
    if "layer_type" in cfg.get("gt", {}):
        names["gt.layer_type"] = cfg.gt.layer_type.split("+")[0]
    return {key: name.lower() for key, name in names.items() if name.lower() in LAYERS}


class Adapter(Module):
    def __init__(self, name: str, dim_in: int, dim_out: int) -> None:
        super().__init__()
        self.name = name
        self.conv = LAYERS[name].build(dim_in, dim_out)

    def convolve(self, x: Tensor, batch: Data) -> Tensor:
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
        **_: Any,
    ) -> None:
        super().__init__(name, dim_in, dim_out)
        self.act = register.act_dict[cfg.gnn.act]()
        self.dropout = Dropout(dropout)
        self.residual = residual

    def forward(self, batch: Data) -> Data:
        out = self.dropout(self.act(self.convolve(batch.x, batch)))
        batch.x = batch.x + out if self.residual else out
        return batch


class LocalModel(Adapter):
    """For a GPS layer, which adds dropout, the residual and the norm, but passes only tensors."""

    def __init__(self, name: str, width: int) -> None:
        super().__init__(name, width, width)
        self.lent_batch: Data | None = None

    def forward(self, x: Tensor, *_: Any, **__: Any) -> Tensor:
        batch, self.lent_batch = self.lent_batch, None
        return self.convolve(x, batch)
