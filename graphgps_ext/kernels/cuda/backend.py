"""Hands tensors to the Triton kernels, and allocates what they fill."""

from typing import Any

import torch
import triton
from torch import Tensor

from graphgps_ext.kernels.cuda import products, softmax
from graphgps_ext.kernels.cuda.blocks import hubs_of
from graphgps_ext.kernels.cuda.solve import solve
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.interface import Backend, Rows, ScoreTerms
from graphgps_ext.kernels.portable import PORTABLE
from graphgps_ext.kernels.system import Plan, Report, SolveStats, System

WIDEST, TILE = 32, 1024
# With fewer lanes than threads, Triton moves no indices through shared memory.
MOST_LANES = 64


class TritonBackend(Backend):
    name = "triton"

    def group(self, ends: Tensor, other_ends: Tensor, num_nodes: int) -> Rows:
        return PORTABLE.group(ends, other_ends, num_nodes)

    def product(self, rows: Rows, weight: Tensor, x: Tensor) -> Tensor:
        out, (_, heads, channels) = x.new_empty(x.shape), x.shape
        over_rows(products.product, rows, heads, channels, weight, x, out, heads, channels)
        return out

    def scores(self, graph: SparseGraph, terms: ScoreTerms) -> Tensor:
        (_, heads, channels), count = terms.query.shape, graph.num_edges
        out, (lanes, width) = terms.query.new_empty(count, heads), tile_shape(channels)
        operands = graph.source, graph.target, count, *terms, out, heads, channels
        launch(products.scores, (triton.cdiv(count, lanes), heads), *operands, lanes, width)
        return out

    def score_gradients(self, graph: SparseGraph, terms: ScoreTerms, grad: Tensor) -> ScoreTerms:
        (query, key, edge, vector), (_, heads, channels) = terms, terms.query.shape
        grad_query, grad_key = query.new_empty(query.shape), key.new_empty(key.shape)
        blocks = block_count(graph.incoming, channels)
        block_sums = None if vector is None else query.new_empty(blocks, heads, channels)
        for rows, own, other, out in (
            (graph.outgoing, key, query, (grad_key, None, None)),
            (graph.incoming, query, key, (grad_query, edge, block_sums)),
        ):
            operands = own, other, edge, vector, grad, *out, heads, channels
            over_rows(products.score_gradients, rows, heads, channels, *operands)
        grad_vector = None if block_sums is None else block_sums.sum(0)
        return ScoreTerms(grad_query, grad_key, edge, grad_vector)

    def softmax(self, graph: SparseGraph, scores: Tensor) -> tuple[Tensor, Tensor]:
        heads = scores.size(1)
        weight, log_sum = scores.new_empty(scores.shape), scores.new_empty(graph.num_nodes, heads)
        over_rows(softmax.softmax, graph.incoming, 1, heads, scores, weight, log_sum, heads)
        return weight, log_sum

    def softmax_gradient(self, graph: SparseGraph, weight: Tensor, grad_log: Tensor) -> Tensor:
        out, heads = weight.new_empty(weight.shape), weight.size(1)
        over_rows(softmax.softmax_gradient, graph.incoming, 1, heads, weight, grad_log, out, heads)
        return out

    def solve(
        self, graph: SparseGraph, system: System, v: Tensor, plan: Plan, report: Report
    ) -> tuple[Tensor, SolveStats]:
        with torch.cuda.device_of(v):
            return solve(graph, system, v, plan)


def tile_shape(columns: int) -> tuple[int, int]:
    width = min(triton.next_power_of_2(max(columns, 1)), WIDEST)
    return min(TILE // width, MOST_LANES), width


def block_count(rows: Rows, columns: int) -> int:
    return triton.cdiv(len(rows.offsets) - 1, tile_shape(columns)[0]) + len(hubs_of(rows))


def over_rows(kernel: Any, rows: Rows, groups: int, columns: int, *operands: Any) -> None:
    """A program for each block of rows and each span of each group's columns."""
    lanes, width = tile_shape(columns)
    grid = block_count(rows, columns), groups * triton.cdiv(columns, width)
    launch(kernel, grid, *rows, hubs_of(rows), len(rows.offsets) - 1, *operands, lanes, width)


def launch(kernel: Any, grid: tuple[int, int], *operands: Any) -> None:
    if all(grid):
        with torch.cuda.device_of(operands[0]):  # Triton launches on the current device.
            kernel[grid](*(x.contiguous() if isinstance(x, Tensor) else x for x in operands))
