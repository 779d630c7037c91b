"""Hands tensors to the compiled loops, and allocates what they fill."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from graphgps_ext.kernels.cpu import attention, messages, products
from graphgps_ext.kernels.cpu.elimination import solve_by_elimination
from graphgps_ext.kernels.cpu.interrupts import interruptibly
from graphgps_ext.kernels.cpu.lanes import LANES
from graphgps_ext.kernels.cpu.memory import arrays, empty_like
from graphgps_ext.kernels.cpu.solve import solve
from graphgps_ext.kernels.cpu.threads import run_threads, thread_count
from graphgps_ext.kernels.factors import (
    LARGEST_FACTORED_ALPHA,
    by_library,
    factorise,
    has_alpha_per_head,
)
from graphgps_ext.kernels.interface import Backend, ScoreTerms
from graphgps_ext.kernels.jit import Function
from graphgps_ext.kernels.portable.solve import solve as solve_with
from graphgps_ext.kernels.rescue import merged, only, solve_or_rescue
from graphgps_ext.kernels.structure import Rows, Structure
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System

# Waking a thread costs about as much as this many numbers read.
WORK_PER_THREAD = 200_000
# Products forward and backward at an alpha of 1, and their edges × channels in a second.
KRYLOV_PRODUCTS, PRODUCT_RATE = 20, 2e9


class CpuBackend(Backend):
    name = "cpu"
    saves_memory_first = True

    def empty(self, like: Tensor, *shape: int) -> Tensor:
        return empty_like(like.new_empty(()).expand(shape))

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        rows = Rows(ends.new_zeros(num_nodes + 1), torch.empty_like(ends), torch.empty_like(ends))
        products.counting_sort(*arrays((ends, other_ends, rows)))
        return rows

    def product(
        self, graph: Structure, weight: Tensor, x: Tensor, transposed: bool = False
    ) -> Tensor:
        out, rows = empty_like(x), graph.rows(transposed)
        launch(products.product, weight.numel() * x.size(2), rows, weight, x, out)
        return out

    def scores(self, graph: Structure, terms: ScoreTerms) -> Tensor:
        _, heads, channels = terms.query.shape
        out = terms.query.new_empty(graph.num_edges, heads)
        operands = graph.source, graph.target, with_blanks(terms), out
        launch(attention.scores, out.numel() * max(channels, LANES), *operands)
        return out

    def score_gradients(self, graph: Structure, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        query, key, edge, vector = with_blanks(terms)
        grad, blank = grad.contiguous(), query.new_empty(0, 0, 0)
        grad_query, grad_key = empty_like(query), empty_like(key)
        chunks = math.ceil(len(query) / products.CHUNK) if len(vector) else 0
        chunk_sums = query.new_zeros(chunks, *query.shape[1:])
        work = grad.numel() * max(query.size(2), LANES)
        for rows, own, other, out in (
            (graph.outgoing, key, query, (grad_key, blank, blank)),
            (graph.incoming, query, key, (grad_query, edge, chunk_sums)),
        ):
            launch(attention.score_gradients, work, rows, (own, other, edge, vector), grad, out)
        return ScoreTerms(
            grad_query,
            grad_key,
            terms.edge,
            None if terms.vector is None else chunk_sums.sum(0),
        )

    def message_sums(self, graph: Structure, x: Tensor, edge: Tensor) -> Tensor:
        out = empty_like(x)
        launch(messages.sums, edge.numel(), graph.incoming, x, edge, out)
        return out

    def message_gradients(
        self, graph: Structure, x: Tensor, edge: Tensor, grad: Tensor
    ) -> tuple[Tensor, Tensor]:
        out = empty_like(x), empty_like(edge)
        launch(messages.gradients, edge.numel(), graph.outgoing, x, edge, grad, out)
        return out

    def softmax(self, graph: Structure, scores: Tensor) -> tuple[Tensor, Tensor]:
        weight = scores.new_empty(scores.shape)
        log_sum = scores.new_empty(graph.num_nodes, scores.size(1))
        launch(attention.softmax, scores.numel() * LANES, graph.incoming, scores, weight, log_sum)
        return weight, log_sum

    def softmax_gradient(self, graph: Structure, weight: Tensor, grad_log: Tensor) -> Tensor:
        out = weight.new_empty(weight.shape)
        launch(attention.softmax_gradient, len(out) * LANES, graph.incoming, weight, grad_log, out)
        return out

    def solve(
        self, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
    ) -> tuple[Tensor, SolveStats]:
        if not (plan.direct or (plan.any_method and has_small_shared_alpha(system))):
            return solve_or_rescue(attempt, graph, system, v, plan, report)
        if (solved := solve_by_elimination(graph, system, v, plan)) is None:
            return solve_large(graph, system, v, plan, report)
        if not (left := ~solved[1].converged).any():
            return solved
        rest = solve_large(graph, system, only(left, graph, v), plan, report)
        return merged(left, graph, rest, solved)


def has_small_shared_alpha(system: System) -> bool:
    is_small = bool((system.alpha < LARGEST_FACTORED_ALPHA).any())
    return is_small and has_alpha_per_head(system.alpha)


def solve_large(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    """Solve by a library's factors if the graphs fill in little, and otherwise by iteration."""
    seconds = math.inf
    if not plan.direct:
        products = KRYLOV_PRODUCTS / math.sqrt(system.alpha.min())
        seconds = products * graph.num_edges * system.alpha.numel() / PRODUCT_RATE
    if (factors := factorise(by_library, graph, system, seconds)) is None:
        return solve_or_rescue(attempt, graph, system, v, plan, report)
    return solve_with(graph, system, v, replace(plan, may_report_late=False), report, factors)


def attempt(
    graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
) -> tuple[Tensor, SolveStats]:
    z, stats = interruptibly(partial(solve, graph, system, v, plan))
    if not stats.converged.all():
        report(stats)
    return z, stats


def launch(loop: Function, work: int, *operands: Any) -> None:
    converted = arrays(operands)
    run_threads(lambda counter: loop(counter, *converted), thread_count(work // WORK_PER_THREAD))


def with_blanks(terms: ScoreTerms) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    query, key, edge, vector = terms
    return (
        query.contiguous(),
        key.contiguous(),
        query.new_empty(0, 0, 0) if edge is None else edge.contiguous(),
        query.new_empty(0, 0) if vector is None else vector,
    )
