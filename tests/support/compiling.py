"""Compiles the Triton kernels for a GPU that is not there, with the arguments of real calls."""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from graphgps_ext.kernels import SparseGraph
from graphgps_ext.kernels.cuda import TRITON
from graphgps_ext.kernels.interface import ScoreTerms
from graphgps_ext.kernels.system import Method, Plan, System


def compile_all(capability, dtype):
    """Returns the compiled kernels. None of them runs."""
    compiled = []
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
            get_current_device=lambda: capability,  # Triton keeps its kernels by device.
            get_current_stream=lambda _: 0,
        )
    )
    triton.JITFunction.__getitem__ = lambda kernel, grid: (
        lambda *operands, **options: compiled.append(kernel.warmup(*operands, grid=grid, **options))
    )
    graph = SparseGraph(torch.tensor([[0, 1], [1, 0]]), 2, TRITON)
    x, weight = torch.ones(2, 5, 19, dtype=dtype), torch.ones(2, 5, dtype=dtype)
    TRITON.product(graph.incoming, weight, x)
    for terms in ScoreTerms(x, x), ScoreTerms(x, x, x, x[0]):
        TRITON.scores(graph, terms)
        TRITON.score_gradients(graph, terms, weight)
    TRITON.softmax(graph, weight)
    TRITON.softmax_gradient(graph, weight, weight)
    TRITON.solve(
        graph, System(weight, x[0], False, False, weight), x, Plan(Method.CG, 0.1, 9, True)
    )
    return compiled


if __name__ == "__main__":
    for capability in map(int, sys.argv[1:]):
        for kernel in compile_all(capability, torch.float32):
            assert kernel.asm["cubin"]
            print(kernel.name, f"sm_{kernel.metadata.target.arch}")
