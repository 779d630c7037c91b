"""Options and components that only our own commands register, so that a host never meets them."""

from torch.nn import GELU
from torch_geometric.graphgym import register
from yacs.config import CfgNode

from graphgps_ext.graphgym.networks import NETWORKS


def register_builtins() -> None:
    register.config_dict.setdefault("graphgps_ext.builtins", add_options)
    register.act_dict.setdefault("gelu", GELU)
    for name, network in NETWORKS.items():
        register.network_dict.setdefault(name, network)


def add_options(config: CfgNode) -> None:
    # As GraphGPS has them.
    config.name_tag = ""
    config.round = 5
    config.run_multiple_splits = []
    config.dataset.split_mode = "standard"
    config.dataset.split_index = 0
    # Ours.
    config.dataset.split = [0.6, 0.2, 0.2]
    config.dataset.split_file = ""
    config.train.eval_period = 1
    config.train.patience = 0
