import numpy as np
import pytest
import torch
from sklearn import metrics
from torch_geometric.data import Batch, Data

from graphgps_ext.runner.training.metrics import Tally


def scores(kind, out, labels):
    tally = Tally(kind)
    for part in zip(out.split(64), labels.split(64)):
        tally.add_outputs(*part)
    return {name: score for name, score in tally.scores().items() if name != "time_epoch"}


@pytest.mark.parametrize("scale", [0.1, 8])
def test_binary_scores_equal_scikit_learns(scale):
    labels = (torch.rand(500) < 0.1).long()
    logits = scale * (torch.randn(500) + labels)
    assert scores("binary", logits[:, None], labels) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, logits > 0),
            "f1": metrics.f1_score(labels, logits > 0),
            "auc": metrics.roc_auc_score(labels, logits),
        },
        abs=1e-6,
    )
    assert "auc" not in scores("binary", logits[:, None], 0 * labels)


def test_macro_f1_with_rare_and_missing_classes():
    labels = torch.multinomial(torch.tensor([0.9, 0, 0.08, 0.02, 0]), 300, replacement=True)
    logits = torch.randn(300, 5) + 2 * torch.eye(5)[labels] - 99 * torch.eye(5)[1]
    assert scores("multiclass", logits, labels) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, logits.argmax(1)),
            "f1": metrics.f1_score(labels, logits.argmax(1), average="macro"),
        }
    )


def test_multilabel_scores_skip_missing_labels_and_tasks_of_one_class():
    labels = (torch.rand(400, 5) < torch.tensor([0.03, 0.3, 0.9, 0, 1])).float()
    logits = (torch.randn(400, 5) + labels).round(decimals=1)  # with ties
    labels[torch.rand(400, 5) < 0.2] = torch.nan
    tasks = [(y[y >= 0], out[y >= 0]) for y, out in zip(labels.T, logits.T)]
    assert scores("classification_multilabel", logits, labels) == pytest.approx(
        {
            "accuracy": np.mean([metrics.accuracy_score(y, out > 0) for y, out in tasks]),
            "ap": np.mean([metrics.average_precision_score(*task) for task in tasks[:3]]),
            "auc": np.mean([metrics.roc_auc_score(*task) for task in tasks[:3]]),
        },
        abs=1e-6,
    )


def test_regression_scores():
    out, labels = torch.randn(2, 200, 3)
    mse = metrics.mean_squared_error(labels, out)
    columns = metrics.mean_squared_error(labels, out, multioutput="raw_values") ** 0.5
    assert scores("regression", out, labels) == pytest.approx(
        {"mae": metrics.mean_absolute_error(labels, out), "mse": mse, "rmse": mse**0.5}
        | {"mcrmse": columns.mean()}
    )


def test_ranks_and_smoothness_of_a_worked_example():
    # From node 0, the nodes score 9, 6, 3, 3 and 0. It has links to nodes 1 and 2.
    x, edges = torch.tensor([[3.0], [2], [1], [1], [0]]), torch.tensor([[0, 1], [1, 0]])
    pairs = torch.tensor([[0, 0, 0], [1, 2, 4]])
    graph = Data(x, edges, edge_label_index=pairs, edge_label=torch.tensor([1, 1, 0]))
    linkless = Data(99 * x[:2], edges, edge_label_index=pairs[:, :1], edge_label=torch.tensor([0]))
    tally = Tally("link")
    tally.add_outputs(torch.ones(1), torch.ones(1).long())
    tally.add_ranks(Batch.from_data_list([linkless, graph, graph]))
    tally.add_smoothness(Batch.from_data_list([graph, graph]))
    expected = {
        "mrr": (1 / 2 + 1 / 3.5) / 2,
        "mrr_filt": (1 / 2 + 1 / 2.5) / 2,
        "mrr_filt_self": (1 + 1 / 1.5) / 2,
        "hits@3": 0.5,
        "hits@1_filt_self": 0.5,
        "dirichlet": 0.25 / 5,
        "emb_norm": 7 / 5,
    }
    assert {name: tally.scores()[name] for name in expected} == pytest.approx(expected)


def test_many_classes_are_counted_in_little_memory_also_deterministically():
    logits, labels = torch.randn(2000, 81), torch.randint(81, (2000,))
    torch.use_deterministic_algorithms(True)
    try:
        with torch.autograd.profiler.profile(profile_memory=True) as profile:
            scores("multiclass", logits, labels)
    finally:
        torch.use_deterministic_algorithms(False)
    assert max(event.cpu_memory_usage for event in profile.function_events) < 4 * logits.numel()
