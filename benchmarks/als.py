"""Time `ppr` against power iteration, and the LRGB layer against GATv2Conv."""

import warnings

import torch
from common import coco_batch, median_seconds, parse_arguments, single_graph
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import softmax

from graphgps_ext import ALSConv, SolveLog, ppr

ALPHA = 0.05
POWER_STEPS = 135  # (1 - ALPHA) ** 135 < 1e-3


def csr_matrices(rows: Tensor, columns: Tensor, weight: Tensor, nodes: int) -> list[Tensor]:
    """One matrix per head, with the 32-bit indices that torch multiplies fastest."""
    matrices = []
    with warnings.catch_warnings(action="ignore"):
        for values in weight.detach().T:
            csr = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, (nodes, nodes))
            csr = csr.to_sparse_csr()
            parts = csr.crow_indices().int(), csr.col_indices().int(), csr.values()
            matrices.append(torch.sparse_csr_tensor(*parts, csr.shape))
    return matrices


def power_iteration(matrices: list[Tensor], v: Tensor) -> Tensor:
    heads = []
    for matrix, values in zip(matrices, v.detach().transpose(0, 1).contiguous(), strict=True):
        z = values
        for _ in range(POWER_STEPS):
            z = torch.addmm(values, matrix, z, beta=ALPHA, alpha=1 - ALPHA)
        heads.append(z)
    return torch.stack(heads, dim=1)


def compare_ppr(name: str, data: Data, heads: int, channels: int, rounds: int) -> None:
    (source, target), nodes, device = data.edge_index, data.num_nodes, data.edge_index.device
    scores = torch.randn(data.num_edges, heads, device=device)
    weight = softmax(scores, target, num_nodes=nodes).requires_grad_()
    v = torch.randn(nodes, heads, channels, device=device, requires_grad=True)
    grad, log = torch.randn_like(v), SolveLog()
    forward = csr_matrices(target, source, weight, nodes)
    backward = csr_matrices(source, target, weight, nodes)

    def ours() -> tuple[Tensor, Tensor]:
        # A new edge tensor makes every call build the sparse structure again.
        z = ppr(v, data.edge_index.clone(), weight, ALPHA, batch=data.batch, log=log)
        return z, torch.autograd.grad(z, (v, weight), grad)[0]

    def baseline() -> tuple[Tensor, Tensor]:
        return power_iteration(forward, v), power_iteration(backward, grad)

    torch.testing.assert_close(ours(), baseline(), atol=2e-2, rtol=1e-2)
    fast, slow = median_seconds(rounds, ours, baseline)
    steps = " + ".join(f"{stats.steps.float().mean():.0f}" for stats in (log.forward, log.backward))
    print(
        f"ppr on {name} ({heads} x {channels}): {fast * 1e3:.1f} ms in {steps} steps; "
        f"power iteration {slow * 1e3:.1f} ms; {slow / fast:.1f}x faster (CPU target: 4x or more)"
    )


def compare_layer(batch: Batch, rounds: int) -> None:
    device = batch.edge_index.device
    x = torch.randn(batch.num_nodes, 95, device=device, requires_grad=True)
    edge_attr = torch.randn(batch.num_edges, 95, device=device, requires_grad=True)
    grad = torch.randn_like(x)
    als = ALSConv(95, 19, 5, alpha=None, short_hops=2, edge_dim=95, add_self_loops=False).to(device)
    gat = GATv2Conv(95, 19, 5, edge_dim=95, add_self_loops=False).to(device)

    def step(layer: torch.nn.Module, *more: Tensor) -> None:
        out = layer(x, batch.edge_index.clone(), edge_attr, *more)
        torch.autograd.grad(out, (x, edge_attr, *layer.parameters()), grad)

    ours, theirs = median_seconds(rounds, lambda: step(als, batch.batch), lambda: step(gat))
    print(
        f"LRGB layer: {ours * 1e3:.1f} ms; GATv2Conv {theirs * 1e3:.1f} ms; "
        f"{ours / theirs:.2f}x its time (CPU target: 1.5x or less)"
    )


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    torch.manual_seed(0)
    coco = coco_batch(arguments)
    compare_ppr("50 COCO graphs", coco, 5, 19, arguments.rounds)
    compare_ppr("Tolokers", single_graph(arguments, "Tolokers"), 2, 16, arguments.rounds)
    compare_layer(coco, arguments.rounds)
