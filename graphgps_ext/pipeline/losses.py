"""The loss of a batch."""

from __future__ import annotations

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.graphgym import compute_loss

from graphgps_ext.common.config import Config

# The values of model.loss_fun for each dataset.task_type.
LOSSES = {
    "classification": ("cross_entropy", "weighted_cross_entropy"),
    "classification_multilabel": ("cross_entropy",),
    "regression": ("mse", "l1", "smoothl1"),
}


def batch_loss(config: Config, out: Tensor, labels: Tensor) -> Tensor:
    """Return the mean loss over the known labels. The config must be lent to GraphGym."""
    if config.dataset.task_type != "regression":
        return compute_loss(out, labels)[0]
    if spread := config.share.label_spread:
        out, labels = (v / on_device(tuple(spread), v.device) for v in (out, labels))
    gaps = labels.isnan()  # Indexing by it would wait for a GPU.
    loss = compute_loss(out.masked_fill(gaps, 0), labels.masked_fill(gaps, 0))[0]
    return loss * (1 + gaps.sum() / (~gaps).sum())


@lru_cache(8)
def on_device(numbers: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(numbers).to(device)


def protocol_loss(config: Config, out: Tensor, labels: Tensor) -> tuple[Tensor, Tensor] | None:
    """Compute the losses of LRGB's protocol, which GraphGym lacks. Return None for any other."""
    name = config.model.loss_fun
    if name == "weighted_cross_entropy":
        return weighted_cross_entropy(out, labels), out
    if name == "l1":
        return functional.l1_loss(out, labels), out
    if name == "smoothl1":
        return functional.smooth_l1_loss(out, labels), out
    if name == "cross_entropy" and config.dataset.task_type == "classification_multilabel":
        known = ~labels.isnan()  # Indexing by it would wait for a GPU.
        total = functional.binary_cross_entropy_with_logits(
            out, labels.nan_to_num(0), known.to(out.dtype), reduction="sum"
        )
        return total / known.sum(), out
    return None


def weighted_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Weigh each label by the share of the batch that has another class."""
    classes = 2 if logits.dim() == 1 else logits.size(1)
    sizes = labels.new_zeros(classes).scatter_add_(0, labels, torch.ones_like(labels))
    weight = 1 - sizes[labels] / len(labels)
    if logits.dim() == 1:
        return functional.binary_cross_entropy_with_logits(logits, labels.float(), weight)
    losses = functional.cross_entropy(logits, labels, reduction="none")
    # In a batch of one class all weights are 0. Any other has a sum of 1 or more.
    return (weight * losses).sum() / weight.sum().clamp(min=1)
