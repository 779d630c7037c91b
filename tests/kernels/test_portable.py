"""Each route of the plain-torch solver, whichever one a batch would take by its cost."""

import pytest
import torch
from support import dense
from support.graphs import GRAPHS, UNDIRECTED, batch_of, mesh

from graphgps_ext import ALSConv, ppr
from graphgps_ext.kernels.portable import backend, powers, routes

SETTINGS = {
    "polynomial": [(routes, "LARGEST_FACTORED_ALPHA", 0), (routes, "FIRST_SHARE", 1)],
    "iterative": [(routes, "LARGEST_FACTORED_ALPHA", 0), (routes, "LARGEST_PRODUCT", -1)],
}


def take(route, monkeypatch):
    for setting in SETTINGS[route]:
        monkeypatch.setattr(*setting)


@pytest.mark.parametrize("alpha", [0.001, 0.01, 0.2, 1.0])
@pytest.mark.parametrize(
    ("route", "symmetric"),
    [("polynomial", False), ("polynomial", True), ("iterative", True)],
)
def test_outputs_and_gradients(route, symmetric, alpha, monkeypatch):
    take(route, monkeypatch)
    graphs = list((UNDIRECTED if symmetric else GRAPHS).values())
    edge_index, batch = batch_of(*graphs)
    weight = torch.cat([dense.random_weights(graph, 1, symmetric) for graph in graphs]).float()
    v, grad = torch.randn(2, len(batch), 1, 2)
    inputs = [x.requires_grad_() for x in (v, weight, torch.tensor([[alpha, 0.5]]))]
    options = {"batch": batch, "symmetric": symmetric, "max_iter": 50_000, "backend": "portable"}
    z = ppr(v, edge_index, *inputs[1:], **options)
    z.backward(grad)

    exact = [dense.exact(x) for x in inputs]
    expected = dense.ppr(exact[0], edge_index, *exact[1:])
    expected.backward(grad.double())
    for graph in range(len(graphs)):
        own = batch == graph
        assert dense.relative_error(z[own], expected[own], dim=0, order=torch.inf) < 1e-3
    for ours, theirs in zip(inputs, exact):
        assert dense.relative_error(ours.grad, theirs.grad) < 1e-3


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_last_bit_of_a_projection_is_not_magnified(symmetric):
    """A GPU rounds a dense product by its size. Krylov methods turn that into 1e-5 and more."""
    edge_index, batch = batch_of(*UNDIRECTED.values())
    conv = ALSConv(8, 4, 2, alpha=0.02, symmetric=symmetric, backend="portable")
    x = torch.randn(len(batch), 8)
    plain = conv(x, edge_index, batch=batch)
    for linear in conv.values[0], conv.scorer.query:
        linear.register_forward_hook(lambda m, x, _: (x[0].double() @ m.weight.double().T).float())
    assert 0 < (conv(x, edge_index, batch=batch) - plain).abs().max() < 1e-5


@pytest.mark.parametrize("attention", ["gatv2", "dot"])
def test_edges_in_several_chunks(attention, monkeypatch):
    edge_index, nodes = mesh(5)
    conv = ALSConv(3, 4, 2, attention=attention, edge_dim=2, backend="portable").double()
    inputs = [dense.exact(torch.randn(*shape)) for shape in ((nodes, 3), (edge_index.size(1), 2))]

    def gradients():
        out = conv(inputs[0], edge_index, inputs[1]).sin().sum()
        return torch.autograd.grad(out, [*inputs, *conv.parameters()])

    whole = gradients()
    monkeypatch.setattr(backend, "CHUNK_NUMBERS", 100)
    torch.testing.assert_close(gradients(), whole)


def test_molecules_take_two_steps_a_product(monkeypatch):
    take("polynomial", monkeypatch)
    (edge_index, nodes), squares = GRAPHS["untidy"], []
    monkeypatch.setattr(powers, "WALKS_PER_EDGE", 9)
    monkeypatch.setattr(
        routes, "sparse_square", lambda *a: squares.append(powers.sparse_square(*a)) or squares[-1]
    )
    weight, v = dense.random_weights((edge_index, nodes), 2), torch.randn(nodes, 2, 3).double()
    ppr(v, edge_index, weight, 0.05, backend="portable")
    twice = dense.product(edge_index, weight, dense.product(edge_index, weight, v))
    torch.testing.assert_close(squares[0] @ v, twice)
