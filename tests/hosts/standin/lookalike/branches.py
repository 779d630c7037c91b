from torch import nn
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.register import register_network

from lookalike import networks


class Branches(networks.Summed):
    def __init__(self, dim_h, model_types):
        if unknown := set(model_types) - {"GCN"}:
            raise ValueError(f"No such branch: {unknown}")
        super().__init__([Branch(dim_h, kind) for kind in model_types])


class Branch(nn.Module):
    def __init__(self, width, kind):
        super().__init__()
        self.local_gnn_type, self.local_model = kind, networks.Mean(width)

    def forward(self, batch):
        return batch.x + self.local_model(batch.x, batch.edge_index, batch.edge_attr)


@register_network("branches")
class Branching(networks.Network):
    def build_layer(self, width):
        return Branches(width, cfg.gt.layer_type.split("+"))
