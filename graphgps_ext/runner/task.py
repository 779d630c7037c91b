"""The loss and the scores of one batch."""

import copy
import math
from collections.abc import Mapping

import torch
from lightning.fabric import Fabric
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import compute_loss
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.labels import is_known, label_rows
from graphgps_ext.runner.metrics import Tally


def score_batch(
    model: Module, batch: Data, tallies: Mapping[str, Tally], fabric: Fabric
) -> tuple[Tensor, int]:
    """One forward pass, for a batch of one split or for a single graph's several.

    Returns the mean loss of the last split, and the number of labels in it.
    """
    # A single graph moves once, and keeps its sparse structure. GraphGym's layers overwrite x.
    batch = copy.copy(batch.to(fabric.device, non_blocking=True))
    with fabric.autocast():
        out, labels = model(batch)
    out, labels = out.to(torch.get_default_dtype()), label_rows(labels, len(out))
    loss, count = out[:0].sum(), 0
    for split, tally in tallies.items():
        rows = is_known(labels) if isinstance(batch, Batch) else batch[f"{split}_mask"]
        if not (count := int(rows.sum())):
            continue
        chosen = (out, labels) if count == len(rows) else (out[rows], labels[rows])
        loss, _ = compute_loss(*chosen)
        tally.add_sum("loss", loss.item() * count, count)
        tally.add_outputs(*chosen)
        if split != "train" and tally.kind == "link":
            tally.add_ranks(batch)
        if split != "train" and cfg.train.eval_smoothing_metrics:
            tally.add_smoothness(batch)
    return loss, count


def check_loss(loss: float, split: str, epoch: int) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"The {split} loss is {loss} in epoch {epoch}. Check the features for NaN or "
            "infinity, or lower optim.base_lr."
        )
