"""Compiles the Triton kernels for a GPU that is not there, with the arguments of real calls.

Run with compute capabilities as arguments, it prints what `ptxas -v` says of each kernel.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import get_ptxas

from graphgps_ext import ALSConv
from graphgps_ext.kernels import shared_graph
from graphgps_ext.kernels.functional import message_sums
from graphgps_ext.kernels.triton import TRITON


def compile_layer(capability, edge_index, batch):
    """Returns the kernels that a training step would launch. None of them runs."""
    compiled = {}

    def compile_only(kernel, grid, *operands, **options):
        binary = kernel.warmup(*operands, grid=grid, **options)
        compiled[binary.hash] = binary

    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
            get_current_device=lambda: capability,  # Triton keeps its kernels by device.
            get_current_stream=lambda _: 0,
        )
    )
    triton.JITFunction.__getitem__ = lambda kernel, grid: (
        lambda *operands, **options: compile_only(kernel, grid, *operands, **options)
    )
    conv = ALSConv(4, 19, 5, alpha=None, short_hops=1, edge_dim=2, add_self_loops=False)
    with (
        mock.patch("graphgps_ext.kernels.backends.select_backend", return_value=TRITON),
        mock.patch("graphgps_ext.kernels.deferred.post"),
    ):
        x, edge_attr = torch.ones(len(batch), 4), torch.ones(edge_index.size(1), 2)
        conv(x, edge_index, edge_attr, batch).sum().backward()
        message_sums(shared_graph(edge_index, len(x)), x.requires_grad_(), x[1:]).sum().backward()
    return compiled


def resources(kernel, capability):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.ptx")
        source.write_text(kernel.asm["ptx"])
        target = re.search(r"\.target (\w+)", kernel.asm["ptx"])[1]
        command = [get_ptxas(capability).path, "-v", "--gpu-name", target, source, "-o", os.devnull]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    numbers = {"registers": r"Used (\d+) reg", "spilled": r"(\d+) bytes spill stores"}
    return {name: int(re.search(pattern, report)[1]) for name, pattern in numbers.items()}


if __name__ == "__main__":
    for capability in map(int, sys.argv[1:]):
        kernels = {}
        for nodes in 2, 16, 33:  # Triton would specialise on 1, and on multiples of 16.
            path = torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)])
            kernels |= compile_layer(capability, path, torch.zeros(nodes, dtype=torch.long))
        for kernel in kernels.values():
            print(
                json.dumps({"name": kernel.name, "sm": capability} | resources(kernel, capability))
            )
