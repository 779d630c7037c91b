"""Options and components that only our own commands register, so that a host never meets them."""

from torch.nn import GELU
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ExponentialLR
from torch_geometric.graphgym import register
from yacs.config import CfgNode

from graphgps_ext.graphgym.networks import NETWORKS


def register_builtins() -> None:
    register.config_dict.setdefault("graphgps_ext.builtins", add_options)
    register.act_dict.setdefault("gelu", GELU)
    register.scheduler_dict.setdefault("exponential", exponential)
    for name, network in NETWORKS.items():
        register.network_dict.setdefault(name, network)


def exponential(optimizer: Optimizer, lr_decay: float) -> ExponentialLR:
    return ExponentialLR(optimizer, lr_decay)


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
    config.dataset.normalize_features = False
    config.train.eval_period = 1
    config.train.patience = 0
    config.gnn.grand = CfgNode(
        {
            "input_dropout": 0.0,
            "key_channels": 16,
            "nonlinear": False,
            "time": 4.0,
            "method": "rk4",
            "step_size": 1.0,
            "tol": 1e-3,
            "adjoint": False,
        }
    )
