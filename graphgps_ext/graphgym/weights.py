"""Edge weights, for the layers that take them."""

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.graphgym.global_config import cfg


def edge_weights(batch: Data) -> dict[str, Tensor]:
    """Return the edge weights as a keyword, if the config has asked for them."""
    return {"edge_weight": batch.edge_weight} if cfg.share.get("weighted") else {}
