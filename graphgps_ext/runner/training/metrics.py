"""Scores over a whole split, under GraphGPS's names. One that is undefined is left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity
from torch_geometric.data import Data
from torch_geometric.utils import degree, scatter
from torchmetrics.functional import classification, regression

from graphgps_ext.kernels import deferred
from graphgps_ext.nn.links import link_ranks
from graphgps_ext.pipeline.labels import HITS


class Tally:
    """Gathers a split batch by batch. With many classes it keeps counts, and not the outputs.

    Tensors are added when they reach the host: call `deferred.flush` before reading it.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.sums: dict[str, tuple[float, int]] = {}
        self.counts: dict[str, int] = {}
        self.peaks: dict[str, float] = {}
        self.parts: list[tuple[Tensor, ...]] = []
        self.seconds = 0.0

    @classmethod
    def joined(cls, states: Sequence[dict[str, Any]]) -> Tally:
        """Add up the attributes of tallies that were gathered side by side."""
        whole = cls(states[0]["kind"])
        for state in states:
            for name, (total, count) in state["sums"].items():
                whole.add_sum(name, total, count)
            for name, count in state["counts"].items():
                whole.add_count(name, count)
            for name, peak in state["peaks"].items():
                whole.add_peak(name, peak)
            whole.parts += state["parts"]
            whole.seconds = max(whole.seconds, state["seconds"])
        return whole

    def add_sum(self, name: str, total: float | Tensor, count: int) -> None:
        """Add `count` values that sum to `total` to a mean."""
        if isinstance(total, Tensor):
            deferred.post(lambda read: self.add_sum(name, float(read), count), total)
            return
        before = self.sums.get(name, (0.0, 0))
        self.sums[name] = before[0] + total, before[1] + count

    def add_mean(self, name: str, mean: Tensor, count: int) -> None:
        deferred.post(lambda read: self.add_sum(name, float(read) * count, count), mean)

    def add_count(self, name: str, count: int) -> None:
        self.counts[name] = self.counts.get(name, 0) + count

    def add_peak(self, name: str, value: float) -> None:
        self.peaks[name] = max(self.peaks.get(name, value), value)

    def add_outputs(self, out: Tensor, labels: Tensor) -> None:
        classes = out.size(-1)

        def add_counts(predicted: Tensor, truth: Tensor) -> None:
            # torchmetrics would need rows × classes² numbers to count deterministically.
            found = truth[predicted == truth], predicted, truth
            hits, calls, sizes = (part.bincount(minlength=classes) for part in found)
            others = len(truth) - calls - sizes + hits
            counts = torch.stack([hits, calls - hits, others, sizes - hits, sizes], dim=1)
            self.parts.append((counts[None],))

        if self.kind == "multiclass":
            deferred.post(add_counts, out.argmax(1), labels)
        else:
            deferred.post(
                lambda *part: self.parts.append(part), out.float().view_as(labels), labels
            )

    def add_ranks(self, batch: Data) -> None:
        """Add the scores of ranking links, in which each graph that has links counts once."""
        links = batch.edge_label_index[:, batch.edge_label == 1]
        graphs, graph = batch.batch[links[0]].unique(return_inverse=True)
        for suffix, rank in link_ranks(batch.x.float(), links, batch.batch).items():
            scores = {"mrr": 1 / rank} | {f"hits@{k}": (rank <= k).float() for k in HITS}
            for name, score in scores.items():
                self.add_sum(name + suffix, scatter(score, graph, reduce="mean").sum(), len(graphs))

    def add_smoothness(self, batch: Data) -> None:
        """Add toenshoff/LRGB's measures: sums over the graphs, divided by the number of nodes."""
        x, (source, target) = batch.x.float(), batch.edge_index
        graph = target.new_zeros(len(x)) if batch.batch is None else batch.batch
        scaled = x / (degree(source, len(x)) + 1).sqrt()[:, None]
        energy = (scaled[source] - scaled[target]).square().sum(1) / 2
        distance = scatter(1 - cosine_similarity(x[source], x[target]), target, dim_size=len(x))
        self.add_sum("dirichlet", scatter(energy, graph[target], reduce="mean").sum(), len(x))
        self.add_sum("mad", scatter(distance, graph, reduce="mean").sum(), len(x))
        self.add_sum("emb_norm", x.norm(dim=1).sum(), len(x))

    def scores(self) -> dict[str, float]:
        means = {name: total / count for name, (total, count) in self.sums.items() if count}
        scores = SCORERS[self.kind](*map(torch.cat, zip(*self.parts)))
        scored = {name: float(score) for name, score in scores.items()}
        return {"time_epoch": self.seconds} | means | scored | self.peaks | self.counts


def multiclass_scores(counts: Tensor) -> dict[str, Tensor]:
    """Return the accuracy, and the macro F1 over the classes in the labels or the predictions."""
    hits, false_alarms, _, misses, sizes = counts.sum(0).double().T
    f1 = 2 * hits / (2 * hits + false_alarms + misses)
    return {"accuracy": hits.sum() / sizes.sum(), "f1": f1.nanmean()}


def binary_scores(logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
    scores = multilabel_scores(logits[:, None], labels[:, None].float(), ("auc",))
    return scores | {"f1": classification.binary_f1_score((logits > 0).long(), labels)}


def multilabel_scores(
    logits: Tensor, labels: Tensor, rankings: tuple[str, ...] = ("ap", "auc")
) -> dict[str, Tensor]:
    """Average the scores over the tasks. AP and AUC leave out those that lack a class."""
    per_task: dict[str, list[Tensor]] = {name: [] for name in ("accuracy", *rankings)}
    for column, truth in zip(logits.T, labels.T):
        column, truth = column[~truth.isnan()], truth[~truth.isnan()].long()
        if len(truth):
            per_task["accuracy"].append(((column > 0) == truth).double().mean())
        if 0 < truth.sum() < len(truth):
            # In float32 the probabilities of confident outputs would tie at 1.
            for name in rankings:
                per_task[name].append(RANKINGS[name](column.double().sigmoid(), truth))
    return {name: torch.stack(scores).mean() for name, scores in per_task.items() if scores}


def regression_scores(out: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Return the errors, among which `mcrmse` is the mean of the RMSEs of the columns."""
    pair = out.double()[~labels.isnan()], labels.double()[~labels.isnan()]
    mse = regression.mean_squared_error(*pair)
    by_column = (out.double() - labels).square().nanmean(0).sqrt()
    mae = regression.mean_absolute_error(*pair)
    return {"mae": mae, "mse": mse, "rmse": mse.sqrt(), "mcrmse": by_column.nanmean()}


Scorer = Callable[..., dict[str, Tensor]]
RANKINGS: dict[str, Callable[..., Tensor]] = {
    "ap": classification.binary_average_precision,
    "auc": classification.binary_auroc,
}
SCORERS: dict[str, Scorer] = {
    "binary": binary_scores,
    "link": binary_scores,
    "multiclass": multiclass_scores,
    "classification_multilabel": multilabel_scores,
    "regression": regression_scores,
}
