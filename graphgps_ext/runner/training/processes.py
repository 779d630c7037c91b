"""The processes that train one model together. Usually there is one."""

import logging
import os
import warnings
from collections.abc import Callable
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

from graphgps_ext import slurm
from graphgps_ext.cores import usable_cores
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.settings import Hardware
from graphgps_ext.runner.training.backend_choice import own_choice
from graphgps_ext.signals import as_parent

T = TypeVar("T")


class Processes:
    """Only its leader, the process of rank 0, writes files and messages."""

    def __init__(self, hardware: Hardware) -> None:
        environment, devices, nodes = layout(hardware)
        available = torch.cuda.device_count() if hardware.accelerator == "cuda" else devices
        if devices > available:
            raise InputError(
                f"{devices} processes on this machine need a GPU each, but torch sees {available}. "
                "Under SLURM, ask with --gpus-per-node, so that each task sees them all."
            )
        if hardware.precision == "16-mixed" and hardware.accelerator == "cpu":
            raise InputError("precision 16-mixed needs a GPU. On a CPU, use bf16-mixed.")
        for name in "pytorch_lightning", "lightning_fabric":
            logging.getLogger(name).setLevel(logging.WARNING)
        self.size = devices * nodes
        cores = usable_cores() // (1 if isinstance(environment, SLURMEnvironment) else devices)
        self.threads = max(min(hardware.num_threads, cores), 1)
        with warnings.catch_warnings():
            # Lightning's advice names its own arguments, which a config cannot set.
            warnings.filterwarnings("ignore", module="lightning")
            self.fabric = Fabric(
                accelerator=hardware.accelerator,
                # The last layer's edge update, for one, gets no gradient.
                strategy=DDPStrategy(find_unused_parameters=True) if self.size > 1 else "auto",
                devices=devices,
                num_nodes=nodes,
                precision=hardware.precision,
                plugins=environment,
            )

    def launch(self, model: Module) -> None:
        """Unless srun or torchrun has started the others, this starts the command again."""
        backend = own_choice(model, self.fabric.device)
        if self.size > 1:  # Lightning would choose a number for the others.
            os.environ.setdefault("OMP_NUM_THREADS", str(self.threads))
        with as_parent():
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
        """All get the result. The leader alone reports an error, and the others leave quietly."""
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
        """Each process has batch norm statistics of its own. The leader's are those kept."""
        for buffer in model.buffers() if self.size > 1 else ():
            distributed.broadcast(buffer, 0)


def layout(hardware: Hardware) -> tuple[ClusterEnvironment, int, int]:
    """Who starts the processes, how many run on each machine, and on how many machines."""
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
    elif hardware.num_nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= {
        *os.environ
    }:
        raise InputError(
            f"num_nodes is {hardware.num_nodes}. Start the command by srun or torchrun, or on each "
            "machine with MASTER_ADDR, MASTER_PORT and NODE_RANK set."
        )
    else:
        return LightningEnvironment(), hardware.devices, hardware.num_nodes
    if hardware.devices not in (1, devices) or hardware.num_nodes not in (1, nodes):
        raise InputError(
            f"The config has devices {hardware.devices} and num_nodes {hardware.num_nodes}, but "
            f"{devices} processes were started on each of {nodes} nodes. Leave both keys out."
        )
    return environment(), devices, nodes
