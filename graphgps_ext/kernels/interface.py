"""What a back end provides. `tests/kernels/test_contract.py` holds each one to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from graphgps_ext.kernels.structure import Rows, Structure
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System

NEGATIVE_SLOPE = 0.2


class ScoreTerms(NamedTuple):
    """What the score of edge j → i is made of.

    With `vector` it is vector · LeakyReLU(query_i + key_j + edge), and without it is
    Σ query_i key_j edge.
    """

    query: Tensor  # [N, H, C]
    key: Tensor  # [N, H, C]
    edge: Tensor | None = None  # [E, H, C]
    vector: Tensor | None = None  # [H, C]


class Backend(ABC):
    """Operations outside autograd, on tensors that are all float32 or all float64.

    Node tensors are [N, H, C]. Edge tensors are [E, H], in the order of the caller's edge list.
    """

    name: str
    saves_memory_first = False  # Otherwise it saves operations, as each is a launch on a GPU.

    def empty(self, like: Tensor, *shape: int) -> Tensor:
        """Allocate memory for a large result."""
        return like.new_empty(shape)

    def survey(self, graph: Structure, starts: Tensor) -> Tensor | None:
        """Return integers that the host will need.

        They are read with the checks, into `graph.facts`.

        The indices are not checked yet. `starts` has each graph's first node, and then repeats N.
        """
        return None

    @abstractmethod
    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        """Group edges by `ends`, keeping their order within each group."""

    @abstractmethod
    def product(
        self, graph: Structure, weight: Tensor, x: Tensor, transposed: bool = False
    ) -> Tensor:
        """Return A x or Aᵀ x, where A[i, j] is the weight of edge j → i."""

    @abstractmethod
    def scores(self, graph: Structure, terms: ScoreTerms) -> Tensor:
        """Return one score per edge and head."""

    @abstractmethod
    def score_gradients(self, graph: Structure, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        """Return the gradient of each term, given that of the scores.

        That of the edge term, which must be contiguous, takes its place in memory.
        """

    @abstractmethod
    def softmax(self, graph: Structure, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return weights that sum to 1 over incoming edges, and each node's log-sum-exp [N, H].

        A score of -inf gets weight 0, even where a node has no other.
        """

    @abstractmethod
    def softmax_gradient(self, graph: Structure, weight: Tensor, grad_log: Tensor) -> Tensor:
        """Return the gradient of the scores, given that of the log of their softmax `weight`."""

    @abstractmethod
    def solve(
        self, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
    ) -> tuple[Tensor, SolveStats]:
        """Solve for Z as `system.py` lays down. Systems whose `v` is not finite come out NaN.

        `report` may be called after this has returned: see `deferred.py`.
        """

    def solve_gradients(
        self,
        graph: Structure,
        weight: Tensor,
        alpha: Tensor,
        z: Tensor,
        v: Tensor | None,
        grad_v: Tensor,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the gradients of the weights and, if `v` is given, of alpha."""
        grad_weight = self.scores(graph, ScoreTerms(grad_v * (1 / alpha - 1), z))
        if v is None:
            return grad_weight, None
        spread = self.product(graph, weight, z)
        return grad_weight, spread.sub_(v).mul_(grad_v).sum(0) / -alpha

    def restart(
        self, graph: Structure, weight: Tensor, x: Tensor, v: Tensor, alpha: Tensor
    ) -> Tensor:
        """Return (1 - alpha) A x + alpha v."""
        return self.product(graph, weight, x).lerp_(v, alpha)

    def restart_gradients(
        self,
        graph: Structure,
        weight: Tensor,
        x: Tensor | None,
        v: Tensor | None,
        alpha: Tensor,
        grad: Tensor,
    ) -> tuple[Tensor | None, ...]:
        """Return the gradients of the weights, x, v and alpha. They need `x`, and the last `v`."""
        spread, damping = self.product(graph, weight, grad, transposed=True), 1 - alpha
        work, grad_weight, grad_alpha = torch.empty_like(grad), None, None
        if x is not None and v is not None:
            grad_alpha = torch.mul(v, grad, out=work).addcmul_(x, spread, value=-1).sum(0)
        if x is not None:
            grad_weight = self.scores(graph, ScoreTerms(torch.mul(grad, damping, out=work), x))
        return grad_weight, spread.mul_(damping), torch.mul(grad, alpha, out=work), grad_alpha

    def message_sums(self, graph: Structure, x: Tensor, edge: Tensor) -> Tensor:
        """Return Σ ReLU(x_j + edge) over each node's edges j → i, for x [N, D] and edge [E, D]."""
        messages = x.index_select(0, graph.source).add_(edge).relu_()
        return torch.zeros_like(x).index_add_(0, graph.target, messages)

    def message_gradients(
        self, graph: Structure, x: Tensor, edge: Tensor, grad: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the gradients of x and of the edge term."""
        is_open = x.index_select(0, graph.source).add_(edge).gt_(0)
        grad_edge = is_open.mul_(grad.index_select(0, graph.target))
        return torch.zeros_like(x).index_add_(0, graph.source, grad_edge), grad_edge
