"""Shapes, types, statistics and messages of `ppr`."""

import pytest
import torch
from support import dense
from support.graphs import edges, mesh
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree, erdos_renyi_graph

from graphgps_ext import ConvergenceWarning, SolveLog, ppr
from graphgps_ext.kernels import deferred

EDGE_INDEX, NODES = mesh(10)


@pytest.fixture
def problem(target):
    """Keyword arguments for `ppr`."""
    return {
        "v": torch.randn(NODES, 2, 3, device=target.device, requires_grad=True),
        "edge_index": EDGE_INDEX.to(target.device),
        "weight": dense.random_weights(mesh(10), 2).float().to(target.device).requires_grad_(),
        "alpha": 0.05,
        "backend": target.backend,
    }


def logged(**arguments):
    log = SolveLog()
    z = ppr(**arguments, log=log)
    z.backward(torch.rand(z.shape, generator=torch.Generator().manual_seed(0)).to(z))
    return log


def test_values_without_heads(problem):
    flat = problem | {"v": problem["v"][:, 0], "weight": problem["weight"][:, 0]}
    torch.testing.assert_close(ppr(**flat), ppr(**problem)[:, 0])


def test_alpha_one_returns_the_values(problem):
    torch.testing.assert_close(ppr(**problem | {"alpha": 1}), problem["v"])


def test_no_nodes(target):
    v = torch.zeros(0, 3, device=target.device, requires_grad=True)
    z = ppr(v, edges().to(target.device), v[:, 0], 0.1, backend=target.backend)
    z.sum().backward()
    assert z.shape == v.grad.shape == (0, 3)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_the_result_has_the_type_of_the_values(problem, target, dtype):
    v, weight = problem["v"].to(dtype), problem["weight"].to(dtype)
    with torch.autocast(target.device, torch.bfloat16):
        z = ppr(**problem | {"v": v, "weight": weight})
    expected = dense.ppr(dense.exact(v), EDGE_INDEX, dense.exact(weight), 0.05)
    assert z.dtype == dtype
    assert dense.relative_error(z, expected) < max(torch.finfo(dtype).eps, 1e-10)


def test_the_log_has_the_true_residuals(problem):
    log, v, weight = SolveLog(), problem["v"].double(), problem["weight"].double()
    z = ppr(**problem | {"v": v, "weight": weight}, tol=1e-3, log=log).cpu()
    residual = 0.05 * v.cpu() - z + 0.95 * dense.product(EDGE_INDEX, weight.cpu(), z)
    expected = residual.abs().amax(0) / z.square().mean(0).sqrt()
    torch.testing.assert_close(log.forward.residual[0].cpu(), expected)
    assert log.backward is None
    z.sum().backward()
    assert log.backward.converged.all() and log.backward.steps.shape == (1, 2, 3)


def test_krylov_takes_fewer_steps_than_power_iteration(problem):
    krylov, power = logged(**problem, solver="bicgstab"), logged(**problem, solver="power")
    assert 2 * krylov.forward.steps.sum() < power.forward.steps.sum()
    assert 2 * krylov.backward.steps.sum() < power.backward.steps.sum()


@pytest.mark.parametrize("symmetric", [False, True])
def test_eigen_init_saves_steps_in_both_directions(problem, target, symmetric):
    edge_index = erdos_renyi_graph(NODES, 0.2).to(target.device)
    degrees = degree(edge_index[1])[:, None].expand(-1, 2)
    weight = degrees[edge_index].prod(0).rsqrt() if symmetric else 1 / degrees[edge_index[1]]
    problem |= {"edge_index": edge_index, "weight": weight, "symmetric": symmetric}
    problem |= {
        "v": problem["v"] + 1,
        "solver": "power",
        "eigenvector": degrees.sqrt() if symmetric else None,
    }
    on, off = logged(**problem), logged(**problem, eigen_init=False)
    assert 3 * on.backward.steps.sum() < off.backward.steps.sum()
    assert on.forward.steps.sum() < (0.33 if symmetric else 0.8) * off.forward.steps.sum()


def test_ada_term_lets_easy_systems_stop_early(problem):
    problem |= {"alpha": torch.tensor([[0.02] * 3, [0.2] * 3]), "solver": "power"}
    on, off = logged(**problem).forward.steps, logged(**problem, ada_term=False).forward.steps
    assert 5 * on[0, 1].max() < on.max()
    assert 3 * on[0, 1].max() < off.min()


def test_memory_kept_for_backward_does_not_depend_on_alpha(problem):
    def size(tensor):
        return tensor.numel() * tensor.element_size()

    def kept(alpha):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(size(x)), id):
            ppr(**problem | {"alpha": torch.tensor(alpha, requires_grad=True)})
        return sum(sizes)

    assert kept(0.5) == kept(0.02) < 3 * size(problem["v"]) + size(problem["weight"])


def test_running_out_of_steps_warns_in_both_directions(problem):
    log = SolveLog()
    with pytest.warns(ConvergenceWarning, match=r"forward.*6 of 6.*Raise max_iter \(now 5\)"):
        z = ppr(**problem, max_iter=5, log=log)
    with pytest.warns(ConvergenceWarning, match="backward.*Raise max_iter"):
        z.square().sum().backward()
        deferred.flush()
    assert log.forward.steps.max() == 5 and not log.backward.converged.any()


def test_an_overflowed_gradient_reaches_the_loss_scaler(problem):
    grad = torch.ones_like(problem["v"])
    grad[3, 0, 0] = torch.inf
    ppr(**problem).backward(grad)
    assert problem["v"].grad[:, 0, 0].isnan().all() and problem["v"].grad[:, 1].isfinite().all()


def spoil(tensor, value):
    return tensor.detach().index_fill(0, torch.tensor([5], device=tensor.device), value)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("v", lambda v: spoil(v, torch.nan), "NaN or infinite values"),
        ("v", lambda v: spoil(v, torch.inf), "NaN or infinite values"),
        ("v", lambda v: v.long(), "v must be a float tensor"),
        ("v", lambda v: v[:-1], "out of range"),
        ("weight", lambda w: spoil(w, torch.nan), "NaN or infinite"),
        ("weight", lambda w: spoil(w, -0.1), "negative"),
        ("weight", lambda w: 1.1 * w, "sum to at most 1, but reach 1.1"),
        ("weight", lambda w: w[:, 0], r"weight must have the shape \[684, 2\]"),
        ("alpha", lambda _: 0, r"alpha must lie in \(0, 1\], not 0"),
        ("alpha", lambda _: 1.5, "not 1.5"),
        ("alpha", lambda _: torch.nan, "not nan"),
        ("alpha", lambda _: torch.full((3, 2), 0.1), r"\[heads, channels\] = \[2, 3\]"),
        ("symmetric", lambda _: True, "not symmetric"),
        ("solver", lambda _: "cg", "needs symmetric weights"),
        ("solver", lambda _: "gmres", "auto, power, cg, bicgstab"),
        ("tol", lambda _: 0, "tol"),
        ("max_iter", lambda _: 0, "max_iter"),
    ],
)
def test_bad_input_is_named(problem, name, change, message):
    with pytest.raises(ValueError, match=message):
        ppr(**problem | {name: change(problem.get(name))})


def test_gcn_weights_need_the_symmetric_flag():
    edge_index, weight = gcn_norm(EDGE_INDEX)
    v = torch.randn(NODES, 2)
    with pytest.raises(ValueError, match="symmetric=True"):
        ppr(v, edge_index, weight, 0.1)
    with pytest.raises(ValueError, match="spectral norm"):
        ppr(v, edge_index, torch.ones_like(weight), 0.1, symmetric=True)
    expected = dense.ppr(v[:, None].double(), edge_index, weight[:, None].double(), 0.1)[:, 0]
    assert dense.relative_error(ppr(v, edge_index, weight, 0.1, symmetric=True), expected) < 1e-4
