from torch import nn
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.models.layer import new_layer_config
from torch_geometric.graphgym.register import layer_dict, register_network
from torch_scatter import scatter


class Mean(nn.Linear):
    def __init__(self, width, dim_out=None, **_):
        super().__init__(width, width)

    def forward(self, x, edge_index, edge_attr):
        messages = super().forward(x)[edge_index[0]] + edge_attr
        return scatter(messages, edge_index[1], 0, None, len(x), reduce="mean")


class MeanBlock(Mean):
    def forward(self, batch):
        batch.x = batch.x + super().forward(batch.x, batch.edge_index, batch.edge_attr)
        return batch


class Hybrid(nn.Module):
    def __init__(self, dim_h, local_gnn_type, global_model_type):
        super().__init__()
        if local_gnn_type not in ("None", "GINE"):
            raise ValueError(f"No such local model: {local_gnn_type}")
        if global_model_type != "Transformer":
            raise ValueError(f"No such global model: {global_model_type}")
        self.local_model = Mean(dim_h) if local_gnn_type == "GINE" else None
        self.local_gnn_with_edge_attr = True
        self.norm = nn.LayerNorm(dim_h)

    def forward(self, batch):
        edges = [batch.edge_attr] if self.local_gnn_with_edge_attr else []
        batch.x = self.norm(batch.x + self.local_model(batch.x, batch.edge_index, *edges))
        return batch


class Summed(nn.Module):
    def __init__(self, parts):
        super().__init__()
        self.parts = nn.ModuleList(parts)

    def forward(self, batch):
        batch.x = sum(part(batch) for part in self.parts) / len(self.parts)
        return batch


class Network(nn.Module):
    def __init__(self, dim_in, dim_out):
        super().__init__()
        width = cfg.gnn.dim_inner
        self.nodes, self.edges = nn.Linear(dim_in, width), nn.Linear(2, width)
        self.layers = nn.Sequential(self.build_layer(width), self.build_layer(width))
        self.head = nn.Linear(width, dim_out)

    def forward(self, batch):
        batch.x, batch.edge_attr = self.nodes(batch.x), self.edges(batch.edge_attr)
        return self.head(self.layers(batch).x), batch.y


@register_network("custom_gnn")
class Plain(Network):
    def build_conv_model(self, name):
        if name != "gineconv":
            raise ValueError(f"Model {name} unavailable")
        return MeanBlock

    def build_layer(self, width):
        block = self.build_conv_model(cfg.gnn.layer_type)
        return block(width, width, dropout=0.0, residual=cfg.gnn.residual, fork_option=1)


@register_network("GPSModel")
class Mixed(Network):
    def build_layer(self, width):
        local, other = cfg.gt.layer_type.split("+")
        return Hybrid(width, local, global_model_type=other)


@register_network("spatial")
class Spectral(Network):
    def build_spatial_layer(self, kind, normalisation):
        raise ValueError(f"Model {kind} unavailable")

    def build_layer(self, width):
        shape = new_layer_config(width, width, 1, has_act=True, has_bias=True, cfg=cfg)
        block = self.build_spatial_layer(cfg.gnn.layer_type, "dir")
        return Summed([block(shape, is_first=True, overwrite_x=False)])


@register_network("lookup")
class Lookup(Network):
    def build_layer(self, width):
        return layer_dict.get(cfg.gt.layer_type)(
            in_dim=width, out_dim=width, num_heads=4, cfg=cfg.gt
        )
