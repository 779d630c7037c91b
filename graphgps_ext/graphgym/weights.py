"""Edge weights, for the layers that take them."""

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.graphgym.global_config import cfg


def edge_weights(batch: Data) -> dict[str, Tensor]:
    """As a keyword. A host's batch may have weights too, which its config has not asked for."""
    return {"edge_weight": batch.edge_weight} if cfg.share.get("weighted") else {}
