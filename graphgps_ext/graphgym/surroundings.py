"""What GraphGym's own modules put around a layer, and how our layers change that."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from torch.nn import Module, Sequential
from torch_geometric.data import Data
from torch_geometric.graphgym.models.gnn import GNNStackStage
from torch_geometric.graphgym.models.layer import MLP, GeneralLayer

from graphgps_ext.graphgym.adapters import GraphGymLayer
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import registered_name


def adapt_surroundings() -> None:
    GeneralLayer.__init__ = with_our_layers(GeneralLayer.__init__)
    GNNStackStage.forward = with_bare_whole_blocks(GNNStackStage.forward)
    MLP.__init__ = with_optional_l2norm(MLP.__init__)


def holds_whole_block(layer: Module) -> bool:
    inner = getattr(layer, "layer", None)
    return isinstance(inner, GraphGymLayer) and inner.is_whole_block


def with_our_layers(initialise: Callable[..., None]) -> Callable[..., None]:
    """Accept their names in any letter case, and add nothing to a whole block."""

    @wraps(initialise)
    def init(layer: Any, name: str, *args: Any, **kwargs: Any) -> None:
        initialise(layer, registered_name(name) or name, *args, **kwargs)
        if holds_whole_block(layer):
            layer.post_layer, layer.has_l2norm = Sequential(), False

    return init


def with_bare_whole_blocks(forward: Callable[[Module, Data], Data]) -> Callable[..., Data]:
    """Leave out the L2 norm after a stack of whole blocks. The stack reads `cfg` in each call."""

    @wraps(forward)
    def run(stack: Module, batch: Data) -> Data:
        if not (cfg.gnn.l2norm and any(map(holds_whole_block, stack.children()))):
            return forward(stack, batch)
        cfg.gnn["l2norm"] = False
        try:
            return forward(stack, batch)
        finally:
            cfg.gnn["l2norm"] = True

    return run


def with_optional_l2norm(initialise: Callable[..., None]) -> Callable[..., None]:
    """Honour `gnn.head_l2norm`. A head's hidden layers have that norm whatever `gnn.l2norm` is."""

    @wraps(initialise)
    def init(mlp: Any, *args: Any, **kwargs: Any) -> None:
        initialise(mlp, *args, **kwargs)
        for part in mlp.modules():
            if isinstance(part, GeneralLayer):
                part.has_l2norm &= cfg.gnn.get("head_l2norm", True)

    return init
