import pytest
import torch
from torch.nn import functional

from graphgps_ext.pipeline.losses import protocol_loss, weighted_cross_entropy


def test_classes_weigh_by_the_share_of_the_others():
    logits, labels = torch.randn(10, 4), torch.tensor([0] * 7 + [1, 3, 3])
    expected = functional.cross_entropy(logits, labels, torch.tensor([0.3, 0.9, 0, 0.8]))
    assert weighted_cross_entropy(logits, labels).item() == pytest.approx(expected.item())
    assert weighted_cross_entropy(logits, 0 * labels) == 0


def test_missing_labels_of_a_multilabel_task_are_masked(config):
    config.dataset.task_type = "classification_multilabel"
    loss, _ = protocol_loss(config, torch.tensor([[0.0, 9]]), torch.tensor([[1, torch.nan]]))
    assert loss.item() == pytest.approx(0.693147)
