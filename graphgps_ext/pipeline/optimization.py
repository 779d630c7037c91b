"""Optimisers and schedules, stepped once an epoch. GraphGym fills their arguments from `optim`."""

import math
from collections.abc import Iterable
from typing import Any

from torch.nn import Parameter
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import ExponentialLR, LambdaLR
from torch_geometric.graphgym import create_optimizer, create_scheduler

from graphgps_ext.common.compat import has
from graphgps_ext.common.config import Config
from graphgps_ext.errors import needing_extra


def optimizer_and_scheduler(
    config: Config, parameters: Iterable[Parameter]
) -> tuple[Optimizer, Any]:
    """Make those that the config names, which must be lent."""
    # Under loss scaling, Fabric could not clip the gradients of a fused optimiser.
    options = config.optim | {"fused": config.optim.fused and config.precision != "16-mixed"}
    optimizer = create_optimizer(parameters, options.as_node)
    return optimizer, create_scheduler(optimizer, options.as_node)


def adam_w(
    params: Iterable[Parameter],
    base_lr: float,
    weight_decay: float,
    beta2: float = 0.999,
    fused: bool = False,
) -> AdamW:
    fused &= has("torch", "2.4")  # Before that, a CPU cannot.
    return AdamW(params, base_lr, (0.9, beta2), weight_decay=weight_decay, fused=fused or None)


def soap(params: Iterable[Parameter], base_lr: float, weight_decay: float) -> Optimizer:
    """Make the optimiser of Vyas et al. (2025), which goes on to small errors where Adam stalls."""
    with needing_extra("soap"):
        from pytorch_optimizer import SOAP

    return SOAP(params, base_lr, weight_decay=weight_decay, precondition_1d=True)


def exponential(optimizer: Optimizer, lr_decay: float) -> ExponentialLR:
    return ExponentialLR(optimizer, lr_decay)


def cosine_with_warmup(optimizer: Optimizer, num_warmup_epochs: int, max_epoch: int) -> LambdaLR:
    def factor(epoch: int) -> float:
        if epoch < num_warmup_epochs:
            return max(epoch / num_warmup_epochs, 1e-6)
        angle = math.pi * (epoch - num_warmup_epochs) / max(max_epoch - num_warmup_epochs, 1)
        return math.cos(angle / 2) ** 2

    return LambdaLR(optimizer, factor)


OPTIMIZERS = {"adamW": adam_w, "soap": soap}
SCHEDULERS = {"exponential": exponential, "cosine_with_warmup": cosine_with_warmup}
