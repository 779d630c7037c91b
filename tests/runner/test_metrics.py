import pytest
import torch
from sklearn import metrics

from graphgps_ext.runner.metrics import classification_scores


@pytest.mark.parametrize("scale", [0.1, 8])
def test_binary_scores_equal_scikit_learns(scale):
    labels = (torch.rand(500) < 0.1).long()
    logits = scale * (torch.randn(500) + labels)
    assert classification_scores(logits[:, None], labels) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, logits > 0),
            "f1": metrics.f1_score(labels, logits > 0),
            "auc": metrics.roc_auc_score(labels, logits),
        },
        abs=1e-6,
    )


def test_macro_f1_with_rare_and_missing_classes():
    labels = torch.multinomial(torch.tensor([0.9, 0, 0.08, 0.02, 0]), 300, replacement=True)
    logits = torch.randn(300, 5) + 2 * torch.eye(5)[labels] - 99 * torch.eye(5)[1]
    assert classification_scores(logits, labels) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, logits.argmax(1)),
            "f1": metrics.f1_score(labels, logits.argmax(1), average="macro"),
        }
    )
