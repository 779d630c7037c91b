"""`ppr` and the layers under autocast, activation checkpointing and `torch.compile`."""

import pytest
import torch
from support import dense
from support.graphs import mesh
from support.hoga import sampled
from torch.nn import Linear, Module
from torch.utils.checkpoint import checkpoint
from torch_geometric.utils import softmax

from graphgps_ext import ALSConv, ALSPlusConv, HoGAConv, ppr
from graphgps_ext.common.compat import has


class Propagation(Module):
    def __init__(self, backend):
        super().__init__()
        self.value, self.score, self.backend = Linear(6, 4), Linear(2, 1, bias=False), backend

    def forward(self, x, data):
        weight = softmax(self.score(data.edge_attr)[:, 0].float(), data.edge_index[1], None, len(x))
        return ppr(self.value(x), data.edge_index, weight, 0.1, backend=self.backend).tanh()


class ALS(ALSConv):
    def __init__(self, backend):
        super().__init__(6, 4, 2, alpha=None, short_hops=1, edge_dim=2, backend=backend)

    def forward(self, x, data):
        return super().forward(x, data.edge_index, data.edge_attr)


class ALSPlus(ALSPlusConv):
    def __init__(self, backend):
        super().__init__(6, 4, 2, edge_dim=2, backend=backend)

    def forward(self, x, data):
        return super().forward(x, data.edge_index, data.edge_attr)


class HoGA(HoGAConv):
    def __init__(self, backend):
        super().__init__(6, 4, 2, edge_dim=2, backend=backend)

    def forward(self, x, data):
        sample = data.khop_edge_index, data.khop_hop, data.khop_sample
        return super().forward(x, data.edge_index, *sample, data.edge_attr)


@pytest.fixture(params=[Propagation, ALS, ALSPlus, HoGA])
def model(request, target):
    return request.param(target.backend).to(target.device)


def difference(model, call, side=5):
    """The relative error of `call`'s output and gradients, against the plain model's."""
    data = sampled(mesh(side)).to(next(model.parameters()).device)
    x, results = data.x.requires_grad_(), []
    for way in call, model:
        torch.manual_seed(1)
        out = way(x, data).float()
        grad = torch.arange(out.numel()).to(out).view_as(out).cos()
        grads = torch.autograd.grad(out, (x, *model.parameters()), grad)
        results.append((out, torch.cat([part.flatten() for part in grads])))
    pairs = zip(*results)
    return max(dense.relative_error(ours, plain.cpu().double()) for ours, plain in pairs)


@pytest.mark.parametrize(("dtype", "bound"), [(torch.bfloat16, 0.1), (torch.float16, 0.03)])
def test_autocast(model, target, dtype, bound):
    if (target.device, dtype) == ("cpu", torch.float16) and not has("torch", "2.2"):
        pytest.skip("this torch has no float16 autocast on a CPU")
    assert difference(model, torch.autocast(target.device, dtype)(model.forward)) < bound


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(model, target, reentrant):
    data, grads = sampled(mesh(5)).to(target.device), []
    model.dropout = 0.3  # The second forward pass must draw the same mask.
    for call in model, lambda *inputs: checkpoint(model, *inputs, use_reentrant=reentrant):
        torch.manual_seed(1)
        model.zero_grad()
        x = data.x.clone().requires_grad_()
        call(x, data).sin().sum().backward()
        grads.append([x.grad, *(parameter.grad for parameter in model.parameters())])
    torch.testing.assert_close(*grads, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Propagation, ALS, ALSPlus, HoGA])
def test_compile_with_graph_breaks_allowed(kind):
    """`aot_eager` traces as the default does, and needs no C++ compiler."""
    torch.compiler.reset()
    model = kind("auto")
    compiled = torch.compile(model, backend="aot_eager")
    for side in 4, 5:
        assert difference(model, compiled, side) < 1e-3
