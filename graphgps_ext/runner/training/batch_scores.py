"""The loss and the scores of one batch."""

import copy
import math
from collections.abc import Mapping

import torch
from lightning_fabric import Fabric
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.kernels.cache import derived
from graphgps_ext.pipeline import Task
from graphgps_ext.pipeline.labels import is_known
from graphgps_ext.pipeline.losses import batch_loss
from graphgps_ext.runner.training.metrics import Tally


def score_batch(
    model: Module, batch: Data, tallies: Mapping[str, Tally], fabric: Fabric, config: Config
) -> tuple[Tensor, int]:
    """Do one forward pass, for a batch of one split or for a single graph's several.

    Return the mean loss of the last split, and the number of labels in it. The labelled rows are
    found before the batch moves, so that nothing here waits for a GPU.
    """
    task, is_many = Task.of(config), isinstance(batch, Batch)
    is_complete = is_many and has_all_labels(batch, task)
    masked = {} if is_many else {split: masked_rows(batch, split, fabric) for split in tallies}
    # A single graph moves once, and keeps its sparse structure. GraphGym's layers overwrite x.
    batch = copy.copy(batch.to(fabric.device, non_blocking=fabric.device.type == "cuda"))
    with fabric.autocast():
        out, labels = model(batch)
    out, labels = out.to(torch.get_default_dtype()), task.rows(labels, len(out))
    loss, count = out[:0].sum(), 0
    for split, tally in tallies.items():
        chosen = out, labels
        if not is_complete:
            rows = is_known(labels).nonzero()[:, 0] if is_many else masked[split]
            chosen = out.index_select(0, rows), labels.index_select(0, rows)
        if not (count := len(chosen[0])):
            continue
        loss = batch_loss(config, *chosen)
        tally.add_mean("loss", loss, count)
        tally.add_outputs(*chosen)
        if split != "train" and tally.kind == "link":
            tally.add_ranks(batch)
        if split != "train" and config.train.eval_smoothing_metrics:
            tally.add_smoothness(batch)
    return loss, count


def has_all_labels(batch: Batch, task: Task) -> bool:
    labels = batch.edge_label if task.level == "link" else batch.y
    count = batch.num_graphs if task.level == "graph" else len(labels)
    return count > 0 and bool(is_known(task.rows(labels, count)).all())


def masked_rows(graph: Data, split: str, fabric: Fabric) -> Tensor:
    mask = graph[f"{split}_mask"]
    return derived([mask], masked_rows, lambda: mask.nonzero()[:, 0].to(fabric.device))


def check_loss(loss: float, split: str, epoch: int) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The {split} loss is {loss} in epoch {epoch}. Check the features for NaN or "
            "infinity, or lower optim.base_lr."
        )
