"""Hands tensors to the Triton kernels, and allocates what they fill."""

from collections.abc import Sequence
from typing import Any

import triton
from torch import Tensor

from graphgps_ext.kernels.interface import Backend, ScoreTerms
from graphgps_ext.kernels.portable import PORTABLE
from graphgps_ext.kernels.structure import Rows, Structure
from graphgps_ext.kernels.survey import survey
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System
from graphgps_ext.kernels.triton import messages, products, softmax
from graphgps_ext.kernels.triton.blocks import hubs_of
from graphgps_ext.kernels.triton.launch import launch
from graphgps_ext.kernels.triton.solve import solve

WIDEST, TILE = 32, 1024
# With fewer lanes than threads, Triton moves no indices through shared memory.
MOST_LANES = 64


class TritonBackend(Backend):
    name = "triton"

    def survey(self, graph: Structure, starts: Tensor) -> Tensor:
        return survey(graph, starts)

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        return PORTABLE.group(ends, other_ends, num_nodes)

    def product(
        self, graph: Structure, weight: Tensor, x: Tensor, transposed: bool = False
    ) -> Tensor:
        return product(graph, transposed, weight, x)

    def scores(self, graph: Structure, terms: ScoreTerms) -> Tensor:
        (_, heads, channels), count = terms.query.shape, graph.num_edges
        out, (lanes, width) = terms.query.new_empty(count, heads), tile_shape(channels)
        operands = graph.source, graph.target, count, *terms, out, heads, channels
        launch(products.scores, (triton.cdiv(count, lanes), heads), *operands, lanes, width)
        return out

    def score_gradients(self, graph: Structure, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        (query, key, edge, vector), (_, heads, channels) = terms, terms.query.shape
        grad_query, grad_key = query.new_empty(query.shape), key.new_empty(key.shape)
        blocks = block_count(graph, False, channels)
        block_sums = None if vector is None else query.new_empty(blocks, heads, channels)
        for transposed, own, other, out in (
            (True, key, query, (grad_key, None, None)),
            (False, query, key, (grad_query, edge, block_sums)),
        ):
            operands = own, other, edge, vector, grad, *out, heads, channels
            over_rows(products.score_gradients, graph, transposed, (heads, channels), *operands)
        grad_vector = None if block_sums is None else block_sums.sum(0)
        return ScoreTerms(grad_query, grad_key, edge, grad_vector)

    def softmax(self, graph: Structure, scores: Tensor) -> tuple[Tensor, Tensor]:
        heads = scores.size(1)
        weight, log_sum = scores.new_empty(scores.shape), scores.new_empty(graph.num_nodes, heads)
        over_rows(softmax.softmax, graph, False, (1, heads), scores, weight, log_sum, heads)
        return weight, log_sum

    def softmax_gradient(self, graph: Structure, weight: Tensor, grad_log: Tensor) -> Tensor:
        out, heads = weight.new_empty(weight.shape), weight.size(1)
        over_rows(softmax.softmax_gradient, graph, False, (1, heads), weight, grad_log, out, heads)
        return out

    def solve(
        self, graph: Structure, system: System, v: Tensor, plan: Plan, report: Report
    ) -> tuple[Tensor, SolveStats]:
        return solve(graph, system, v, plan, report)

    def solve_gradients(
        self,
        graph: Structure,
        weight: Tensor,
        alpha: Tensor,
        z: Tensor,
        v: Tensor | None,
        grad_v: Tensor,
    ) -> tuple[Tensor, Tensor | None]:
        return step_gradients(graph, weight, z, v, alpha, grad_v, None)

    def restart(
        self, graph: Structure, weight: Tensor, x: Tensor, v: Tensor, alpha: Tensor
    ) -> Tensor:
        return product(graph, False, weight, x, alpha, v)

    def restart_gradients(
        self,
        graph: Structure,
        weight: Tensor,
        x: Tensor | None,
        v: Tensor | None,
        alpha: Tensor,
        grad: Tensor,
    ) -> tuple[Tensor | None, ...]:
        grad = grad.contiguous()
        grad_x = product(graph, True, weight, grad, alpha)
        if x is None:
            return None, grad_x, grad * alpha, None
        grad_v = grad.new_empty(grad.shape)
        grad_weight, grad_alpha = step_gradients(graph, weight, x, v, alpha, grad, grad_v)
        return grad_weight, grad_x, grad_v, grad_alpha

    def message_sums(self, graph: Structure, x: Tensor, edge: Tensor) -> Tensor:
        out, width = x.new_empty(x.shape), x.size(1)
        over_rows(messages.message_sums, graph, False, (1, width), x, edge, out, width)
        return out

    def message_gradients(
        self, graph: Structure, x: Tensor, edge: Tensor, grad: Tensor
    ) -> tuple[Tensor, Tensor]:
        grads, width = (x.new_empty(x.shape), edge.new_empty(edge.shape)), x.size(1)
        over_rows(messages.message_gradients, graph, True, (1, width), x, edge, grad, *grads, width)
        return grads


def product(
    graph: Structure,
    transposed: bool,
    weight: Tensor,
    x: Tensor,
    alpha: Tensor | None = None,
    v: Tensor | None = None,
) -> Tensor:
    out, (_, *shape) = x.new_empty(x.shape), x.shape
    over_rows(products.product, graph, transposed, shape, weight, x, alpha, v, out, *shape)
    return out


def step_gradients(
    graph: Structure,
    weight: Tensor,
    x: Tensor,
    v: Tensor | None,
    alpha: Tensor,
    grad: Tensor,
    grad_v: Tensor | None,
) -> tuple[Tensor, Tensor | None]:
    """Return the gradients of the weights and alpha. The kernel explains the other arguments."""
    _, heads, channels = x.shape
    by_span = weight.new_empty(triton.cdiv(channels, tile_shape(channels)[1]), *weight.shape)
    by_block = None if v is None else v.new_empty(block_count(graph, False, channels), *alpha.shape)
    operands = weight, x, v, alpha, grad, grad_v, by_span, by_block, len(weight), heads, channels
    over_rows(products.step_gradients, graph, False, (heads, channels), *operands)
    grad_weight = by_span[0] if len(by_span) == 1 else by_span.sum(0)
    return grad_weight, None if by_block is None else by_block.sum(0)


def tile_shape(columns: int) -> tuple[int, int]:
    width = min(triton.next_power_of_2(max(columns, 1)), WIDEST)
    return min(TILE // width, MOST_LANES), width


def block_count(graph: Structure, transposed: bool, columns: int) -> int:
    return triton.cdiv(graph.num_nodes, tile_shape(columns)[0]) + len(hubs_of(graph, transposed))


def over_rows(
    kernel: Any, graph: Structure, transposed: bool, shape: Sequence[int], *operands: Any
) -> None:
    """Launch a program for each block of rows and span of a group. `shape` is groups × columns."""
    groups, columns = shape
    lanes, width = tile_shape(columns)
    grid = block_count(graph, transposed, columns), groups * triton.cdiv(columns, width)
    structure = *graph.rows(transposed), hubs_of(graph, transposed), graph.num_nodes
    launch(kernel, grid, *structure, *operands, lanes, width)
