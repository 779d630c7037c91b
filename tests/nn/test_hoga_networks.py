"""HoGA-GRAND's diffusion against a matrix exponential, and the networks' plain forms."""

import pytest
import torch
from support import dense
from support.graphs import mesh
from support.hoga import hop_matrices, sampled

from graphgps_ext import HoGAGAT, HoGAGRAND
from graphgps_ext.nn.diffusion import Diffusion
from graphgps_ext.nn.hops import Sample


def sample_of(data):
    return Sample(*(data[name] for name in Sample._fields))


def generator(diffusion, data, x):
    """A - I, where A is the mean over heads and the weighted mean over hops."""
    hops = [matrix.mean(0) for matrix, _ in hop_matrices(diffusion.attend, data, x)]
    beta = 1 / torch.arange(1, len(hops) + 1).double()
    return torch.einsum("k,kij->ij", beta / beta.sum(), torch.stack(hops)) - torch.eye(len(x))


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize(
    ("method", "step", "hops", "error"),
    [
        ("euler", 0.02, 3, 3e-2),
        ("rk4", 0.25, 3, 1e-3),
        ("dopri5", 1, 3, 1e-3),
        ("rk4", 0.25, 1, 1e-3),
    ],
)
def test_equals_the_matrix_exponential(target, method, step, hops, error, adjoint):
    data, grad = sampled(mesh(5), 2), torch.randn(25, 6)
    options = {"heads": 2, "max_hops": hops, "time": 2, "step_size": step, "tol": 1e-5}
    diffusion = Diffusion(6, method=method, adjoint=adjoint, backend=target.backend, **options)
    exact, exact_x = Diffusion(6, **options).double(), dense.exact(data.x)
    exact.load_state_dict(diffusion.state_dict())
    expected = torch.linalg.matrix_exp(2 * generator(exact, data, exact_x)) @ exact_x
    expected.backward(grad.double())

    x = data.to(target.device).x.requires_grad_()
    out = diffusion.to(target.device)(x, data.edge_index, sample_of(data))
    out.backward(grad.to(target.device))
    assert dense.relative_error(out, expected) < error
    ours, theirs = (x, *diffusion.parameters()), (exact_x, *exact.parameters())
    for own, reference in zip(ours, theirs):
        assert dense.relative_error(own.grad, reference.grad) < 3 * error


def test_nonlinear_diffusion_attends_again_at_each_step():
    data = sampled(mesh(4))
    diffusion = Diffusion(6, nonlinear=True, method="euler", step_size=0.5, time=1.5).double()
    x = expected = data.x.double()
    for _ in range(3):
        expected = expected + 0.5 * generator(diffusion, data, expected) @ expected
    torch.testing.assert_close(diffusion(x, data.edge_index, sample_of(data)), expected)


@pytest.mark.parametrize("method", ["euler", "rk4", "dopri5"])
def test_a_long_diffusion_stays_within_its_input(method):
    data = sampled(mesh(5))
    out = Diffusion(6, method=method, time=60)(data.x, data.edge_index, sample_of(data))
    assert out.abs().max() <= data.x.abs().max() and out.std(0).max() < 0.01


@pytest.mark.parametrize("network", [HoGAGAT, HoGAGRAND])
def test_one_hop_needs_no_sample(network):
    data = sampled(mesh(4))
    assert network(6, 3, max_hops=1)(data.x, data.edge_index).shape == (16, 3)


@pytest.mark.parametrize("network", [HoGAGAT, HoGAGRAND])
def test_mostly_zero_features_give_the_dense_result(network):
    data, model = sampled(mesh(5)), network(100, 3).eval()
    x = torch.randn(25, 100) * (torch.rand(25, 100) < 0.02)
    # Features that need a gradient stay dense.
    forms = x, x.clone().requires_grad_()
    torch.testing.assert_close(*(model(x, data.edge_index, *sample_of(data)) for x in forms))


def test_the_first_layer_has_the_heads():
    assert [conv.heads for conv in HoGAGAT(6, 3, layers=3).convs] == [8, 1, 1]


def test_features_that_are_not_finite():
    data = sampled(mesh(4))
    with pytest.raises(ValueError, match="NaN or infinite"):
        HoGAGRAND(6, 3, method="dopri5")(data.x * torch.nan, data.edge_index, *sample_of(data))


def test_a_residual_network_passes_on_what_its_inner_layers_leave_alone():
    data = sampled(mesh(4))
    deep, shallow = HoGAGAT(6, 3, layers=8).eval(), HoGAGAT(6, 3).eval()
    shallow.convs[0], shallow.convs[1] = deep.convs[0], deep.convs[-1]
    inputs = data.x, data.edge_index, *sample_of(data)
    assert not torch.allclose(deep(*inputs), shallow(*inputs))
    for parameter in deep.convs[1:-1].parameters():
        parameter.data.zero_()
    torch.testing.assert_close(deep(*inputs), shallow(*inputs))
