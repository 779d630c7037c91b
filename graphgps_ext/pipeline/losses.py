"""The losses that GraphGym's `compute_loss` lacks."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.graphgym.config import cfg

# The values of model.loss_fun for each dataset.task_type.
LOSSES = {
    "classification": ("cross_entropy", "weighted_cross_entropy"),
    "classification_multilabel": ("cross_entropy",),
    "regression": ("mse", "l1", "smoothl1"),
}


def protocol_loss(out: Tensor, labels: Tensor) -> tuple[Tensor, Tensor] | None:
    if cfg.model.loss_fun == "weighted_cross_entropy":
        return weighted_cross_entropy(out, labels), out
    if cfg.model.loss_fun == "l1":
        return functional.l1_loss(out, labels), out
    if cfg.model.loss_fun == "smoothl1":
        return functional.smooth_l1_loss(out, labels), out
    if (cfg.dataset.task_type, cfg.model.loss_fun) == (
        "classification_multilabel",
        "cross_entropy",
    ):
        known = ~labels.isnan()  # Indexing by it would wait for a GPU.
        total = functional.binary_cross_entropy_with_logits(
            out, labels.nan_to_num(0), known.to(out.dtype), reduction="sum"
        )
        return total / known.sum(), out
    return None


def weighted_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """A label weighs as much as the share of the batch that has another."""
    classes = 2 if logits.dim() == 1 else logits.size(1)
    sizes = labels.new_zeros(classes).scatter_add_(0, labels, torch.ones_like(labels))
    weight = 1 - sizes[labels] / len(labels)
    if logits.dim() == 1:
        return functional.binary_cross_entropy_with_logits(logits, labels.float(), weight)
    losses = functional.cross_entropy(logits, labels, reduction="none")
    # In a batch of one class all weights are 0. Any other has a sum of 1 or more.
    return (weight * losses).sum() / weight.sum().clamp(min=1)
