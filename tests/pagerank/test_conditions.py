"""The error bound holds for whatever `ppr` accepts in silence."""

import os
import warnings
from contextlib import suppress

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dense
from support.graphs import batch_of, both_ways, directed_path, edges, mesh, multigraphs, shuffled
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree, grid

from graphgps_ext import ALSConv, ConvergenceWarning, SolveLog, ppr
from graphgps_ext.errors import InputError

TYPES = torch.float64, torch.float32, torch.float16, torch.bfloat16
NAMED = [mesh(5), directed_path(30), shuffled(directed_path(60))]


def mean_weights(edge_index, nodes):
    return 1 / degree(edge_index[1], nodes, torch.float64)[edge_index[1]]


@settings(max_examples=int(os.environ.get("PPR_EXAMPLES", 100)))
@given(
    graph=multigraphs() | st.sampled_from(NAMED),
    symmetric=st.booleans(),
    sharpness=st.sampled_from([0, 1, 10]),
    exponent=st.floats(-4, 0),
    # Weights grow by this share of alpha. A tenth is the limit, and past 1 the series diverges.
    growth=st.sampled_from([0, 0, -1, 0.01, 0.09, 0.11, 0.9, 1.1, 1000]),
    one_edge=st.booleans(),
    dtype=st.sampled_from(TYPES),
    seed=st.integers(0, 2**16),
)
def test_right_or_warned_or_refused(
    target, graph, symmetric, sharpness, exponent, growth, one_edge, dtype, seed
):
    torch.manual_seed(seed)
    (edge_index, nodes), alpha = graph, 10**exponent
    edge_index = both_ways(edge_index) if symmetric else edge_index
    weight = dense.random_weights((edge_index, nodes), 1, symmetric, sharpness)
    grown = (torch.arange(len(weight)) == 0) | (not one_edge)
    if symmetric:
        grown |= grown[dense.opposites(edge_index)]
    weight[grown] *= 1 + growth * alpha
    weight, v = weight.to(dtype), torch.randn(nodes, 1, 2) + torch.tensor([0, 3])
    outcome = None
    with warnings.catch_warnings(record=True) as caught, suppress(InputError):
        warnings.simplefilter("always")
        operands = (x.to(target.device) for x in (v, edge_index, weight))
        outcome = ppr(*operands, alpha, symmetric=symmetric, backend=target.backend)
    if outcome is None or caught:
        assert growth > 0 or torch.finfo(dtype).bits < 32, "valid weights must be accepted"
        return
    matrix = (1 - alpha) * dense.matrix(edge_index, weight.double(), nodes)
    assert torch.linalg.eigvals(matrix).abs().max() < 1
    expected = dense.ppr(v.double(), edge_index, weight.double(), alpha)
    assert dense.relative_error(outcome, expected, 0, 2 if symmetric else torch.inf) < 1.01e-4


@pytest.mark.parametrize(
    ("dtype", "factor", "alpha"),
    [(torch.bfloat16, 1, 0.01), (torch.bfloat16, 1, 0.001), (torch.float32, 1.0002, 1e-4)],
)
def test_the_slack_shrinks_with_alpha(dtype, factor, alpha):
    edge_index = grid(20, 20)[0]
    weight = (factor * mean_weights(edge_index, 400)).to(dtype)
    assert ppr(torch.ones(400, 1), edge_index, weight, 0.5).sub(1).abs().max() < 0.01
    with pytest.raises(ValueError, match="compute them more exactly"):
        ppr(torch.ones(400, 1), edge_index, weight, alpha)


def test_rounding_that_loses_weight_is_pointed_out():
    edge_index = edges(*((source, target) for source in range(3) for target in range(3)))
    with pytest.warns(UserWarning, match=r"float16.*by 24%"):
        ppr(torch.ones(3, 1), edge_index, torch.full((9,), 1 / 3).half(), 0.001)
    with pytest.warns(UserWarning, match="use float64"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        ALSConv(1, 1, alpha=1e-6)(torch.ones(3, 1), edge_index)


def test_one_heavy_edge_among_light_ones_is_refused(target):
    edge_index, weight = both_ways(directed_path(200)[0]), torch.full((2, 199), 0.3)
    weight[:, 100] = 1.5
    operands = (x.to(target.device) for x in (torch.ones(200, 1), edge_index, weight.flatten()))
    with pytest.raises(ValueError, match=r"spectral norm.*at least 1\.5"):
        ppr(*operands, 0.1, symmetric=True, backend=target.backend)


@pytest.mark.parametrize("alpha", [0.1, 1e-3])
def test_weighted_gcn_norm_is_accepted(target, alpha):
    edge_index, nodes = mesh(12)
    drawn = torch.rand(edge_index.size(1)) ** 4
    edge_index, weight = gcn_norm(edge_index, drawn + drawn[dense.opposites(edge_index)])
    v = torch.randn(nodes, 1, 2)
    operands = (x.to(target.device) for x in (v, edge_index, weight[:, None]))
    z = ppr(*operands, alpha, symmetric=True, backend=target.backend)
    expected = dense.ppr(v.double(), edge_index, weight[:, None].double(), alpha)
    assert dense.relative_error(z, expected, dim=0) < 1e-4


@pytest.mark.parametrize("directed", [True, False])
def test_a_long_path_at_the_smallest_alpha(target, directed):
    if target.backend == "triton":
        pytest.skip("it has no second attempt, and its smallest alpha is 0.001")
    edge_index, nodes = shuffled(directed_path(1000)) if directed else directed_path(1000)
    edge_index = edge_index if directed else both_ways(edge_index)
    v, weight = torch.randn(nodes, 1, 2), mean_weights(edge_index, nodes).float()[:, None]
    z = ppr(*(x.to(target.device) for x in (v, edge_index, weight)), 1e-4, backend=target.backend)
    expected = dense.ppr(v.double(), edge_index, weight.double(), 1e-4)
    assert dense.relative_error(z, expected, dim=0, order=torch.inf) < 1e-3


@pytest.mark.filterwarnings("ignore::graphgps_ext.ConvergenceWarning")
def test_out_of_steps_it_is_plain_power_iteration(monkeypatch):
    monkeypatch.setattr("graphgps_ext.kernels.cpu.backend.LARGEST_FACTORED_ALPHA", 0)
    edge_index, nodes = shuffled(directed_path(1000))
    problem = torch.randn(nodes, 2), edge_index, torch.ones(999), 1e-4
    power = ppr(*problem, max_iter=100, solver="power", eigen_init=False)
    torch.testing.assert_close(ppr(*problem, max_iter=100), power)


@pytest.mark.parametrize("loud", [0, 1, 2])
def test_graphs_without_a_batch_vector(target, loud):
    graphs, log = [mesh(9), (edges(), 1), mesh(6)], SolveLog()
    edge_index, batch = batch_of(*graphs)
    weight = dense.random_weights((edge_index, len(batch)), 1).float()
    v = torch.randn(len(batch), 1, 3) * torch.where(batch == loud, 1e6, 1)[:, None, None]
    operands = (x.to(target.device) for x in (v, edge_index, weight))
    z = ppr(*operands, 0.02, backend=target.backend, log=log).cpu()
    expected = dense.ppr(v.double(), edge_index, weight.double(), 0.02)
    for own in (batch == number for number in range(3)):
        assert dense.relative_error(z[own], expected[own], dim=0, order=torch.inf) < 1e-4
    assert log.forward.steps.shape == (1, 1, 3)


def test_an_eigenvector_that_is_not_used():
    with pytest.warns(UserWarning, match="eigenvector is ignored"):
        ppr(torch.ones(2, 1), edges((0, 1)), torch.ones(1), 0.5, eigenvector=torch.ones(2))
