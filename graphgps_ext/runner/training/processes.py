"""The processes that train one model together. Usually there is one."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning_fabric.strategies import DDPStrategy
from torch import distributed
from torch.nn import Module

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.machine import slurm
from graphgps_ext.machine.cores import usable_cores
from graphgps_ext.machine.signals import as_parent
from graphgps_ext.pipeline import lent
from graphgps_ext.runner.training.backend_choice import own_choice

T = TypeVar("T")


class Processes:
    """One or more processes. Only the leader, which has rank 0, writes files and messages."""

    def __init__(self, config: Config) -> None:
        environment, devices, nodes = layout(config)
        available = torch.cuda.device_count() if config.accelerator == "cuda" else devices
        if devices > available:
            raise InputError(
                f"{devices} processes on this machine need a GPU each, but torch sees {available}. "
                "Under SLURM, ask with --gpus-per-node, so that each task sees them all."
            )
        if config.precision == "16-mixed" and config.accelerator == "cpu":
            raise InputError("precision 16-mixed needs a GPU. On a CPU, use bf16-mixed.")
        self.size = devices * nodes
        cores = usable_cores() // (1 if isinstance(environment, SLURMEnvironment) else devices)
        self.threads = max(min(config.num_threads, cores), 1)
        with quiet_lightning():
            self.fabric = Fabric(
                accelerator=config.accelerator,
                # The last layer's edge update, for one, gets no gradient.
                strategy=DDPStrategy(find_unused_parameters=True) if self.size > 1 else "auto",
                devices=devices,
                num_nodes=nodes,
                precision=config.precision,
                plugins=environment,
            )

    def launch(self, model: Module) -> None:
        """Connect the processes. Unless srun or torchrun has started the others, this does."""
        backend = own_choice(model, self.fabric.device)
        if self.size > 1:  # Lightning would choose a number for the others.
            os.environ.setdefault("OMP_NUM_THREADS", str(self.threads))
        with quiet_lightning(), as_parent():
            self.fabric.launch()
        torch.set_num_threads(self.threads)
        self.rank, self.leads = self.fabric.global_rank, self.fabric.is_global_zero
        # Through NCCL, each number that the hosts exchange would wait for their GPUs.
        self.hosts = distributed.new_group(backend="gloo") if self.size > 1 else None
        self.backends = self.gather(backend)  # What each would choose for `auto` by itself.

    def reduce(self, *numbers: float, op: Any = distributed.ReduceOp.SUM) -> list[float]:
        if self.size == 1:
            return list(numbers)
        values = torch.tensor(numbers, dtype=torch.float64)
        distributed.all_reduce(values, op, self.hosts)
        return values.tolist()

    def largest(self, *numbers: float) -> list[float]:
        return self.reduce(*numbers, op=distributed.ReduceOp.MAX)

    def gather(self, own: T) -> list[T]:
        everyone = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(everyone, own, self.hosts)
        return everyone

    def by_leader(self, action: Callable[[], T]) -> T:
        """Let the leader act, and give all the result. Only the leader reports an error."""
        outcome: Any
        try:
            outcome = action() if self.leads else None
        except InputError as error:
            outcome = error
        outcome = self.fabric.broadcast(outcome)
        if isinstance(outcome, InputError):
            raise outcome if self.leads else SystemExit(0)
        return outcome

    def share_buffers(self, model: Module) -> None:
        """Give every process the leader's batch norm statistics."""
        for buffer in model.buffers() if self.size > 1 else ():
            distributed.broadcast(buffer, 0)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's advice, which names its own arguments and not the keys of a config."""
    with lent(Config({})), ExitStack() as undo, warnings.catch_warnings():  # Threads take turns.
        warnings.filterwarnings("ignore", module="lightning")
        for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        yield


def layout(config: Config) -> tuple[ClusterEnvironment, int, int]:
    """Return what starts the processes, their number on each machine, and that of machines."""
    environment: type[ClusterEnvironment]
    tasks, nodes = slurm.step_shape()
    if TorchElasticEnvironment.detect():
        environment, devices = TorchElasticEnvironment, int(os.environ["LOCAL_WORLD_SIZE"])
        nodes = int(os.environ["WORLD_SIZE"]) // devices
    elif tasks > 1:
        if tasks % nodes:
            raise InputError(f"{nodes} nodes cannot share {tasks} tasks. Use --ntasks-per-node.")
        environment, devices = SLURMEnvironment, tasks // nodes
        os.environ["SLURM_NTASKS_PER_NODE"] = str(devices)  # Lightning insists on it.
    elif config.num_nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= {*os.environ}:
        raise InputError(
            f"num_nodes is {config.num_nodes}. Start the command by srun or torchrun, or on each "
            "machine with MASTER_ADDR, MASTER_PORT and NODE_RANK set."
        )
    else:
        return LightningEnvironment(), config.devices, config.num_nodes
    if config.devices not in (1, devices) or config.num_nodes not in (1, nodes):
        raise InputError(
            f"The config has devices {config.devices} and num_nodes {config.num_nodes}, but "
            f"{devices} processes were started on each of {nodes} nodes. Leave both keys out."
        )
    return environment(), devices, nodes
