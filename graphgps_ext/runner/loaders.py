"""Batches for each split."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler, Subset
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.graphgym.data import Masks
from graphgps_ext.runner.configure import usable_cores

EPOCHS_PER_SEED = 1_000_003  # The order of an epoch is seeded by the sum of seed and epoch.


def split_loaders(graphs: Sequence[Data], masks: Masks, seed: int) -> list[DataLoader[Data]]:
    """For training, and then for evaluation. A single graph is one batch that carries the masks."""
    if len(graphs) == 1:
        graph = copy.copy(graphs[0]).update(
            {f"{split}_mask": mask for split, mask in masks.items()}
        )
        return [DataLoader([graph], batch_size=None, collate_fn=lambda x: x)] * 2  # type: ignore[arg-type]
    return [batches(graphs, masks[split], seed if split == "train" else None) for split in masks]


def batches(graphs: Any, mask: Tensor, shuffle_seed: int | None = None) -> DataLoader[Data]:
    part = Subset(graphs, mask.nonzero().flatten().tolist())
    order: DistributedSampler[int] | None = None
    if shuffle_seed is not None:
        order = DistributedSampler(part, 1, 0, seed=shuffle_seed * EPOCHS_PER_SEED)
    workers = min(cfg.num_workers, usable_cores() - 1)
    return DataLoader(
        part,
        cfg.train.batch_size,
        sampler=order,
        collate_fn=Batch.from_data_list,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=cfg.accelerator == "cuda",
        generator=torch.Generator(),  # Workers then leave the global random state alone.
    )
