from torch_geometric.graphgym.register import register_config
from yacs.config import CfgNode


@register_config("lookalike")
def add_options(cfg):
    cfg.dataset.slic_compactness = 10
    cfg.gnn.residual = False
    cfg.wandb = CfgNode({"use": False})
    cfg.gt = CfgNode({"layer_type": "SANLayer", "layers": 1, "n_heads": 1, "dim_hidden": 8})
