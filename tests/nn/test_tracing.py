"""`torch.compile(fullgraph=True)` and `torch.export`, against the eager layers."""

import pytest
import torch
from support import dense
from support.graphs import batch_of, both_ways, mesh, star
from support.isolated import run_python
from support.versions import needs
from torch.nn import Module
from torch_geometric.data import Data

from graphgps_ext import ALSConv, ALSPlus, ALSPlusConv, HoGAConv, KHopSample, ppr

pytestmark = needs("torch", "2.13")


class Propagation(Module):
    def __init__(self):
        super().__init__()
        self.alpha = torch.nn.Parameter(torch.tensor(0.1))

    def forward(self, x, edge_index, edge_weight):
        return ppr(x, edge_index, edge_weight / 300, self.alpha.sigmoid())


SAMPLE = "khop_edge_index khop_hop khop_sample"
MODELS = {
    "ppr": (Propagation, "edge_weight"),
    "ALS": (lambda: ALSConv(6, 4, 2, alpha=None, short_hops=1, edge_dim=2), "edge_attr batch"),
    "symmetric ALS": (lambda: ALSConv(6, 4, 2, symmetric=True, attention="dot"), ""),
    "ALS+": (lambda: ALSPlusConv(6, 8, edge_dim=2), "edge_attr edge_weight"),
    "HoGA": (lambda: HoGAConv(6, 4, 3, edge_dim=2), f"{SAMPLE} edge_attr"),
    "HoGA with a sampler": (lambda: HoGAConv(6, 4, max_hops=2, sampler=True), ""),
    "the model": (lambda: ALSPlus(6, 8, 2, 3, edge_dim=2), "edge_attr batch"),
}


def made(name):
    model = MODELS[name][0]()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return model


def inputs(name, *graphs):
    """The graphs have some loops, and some edges of weight 0."""
    edge_index, batch = batch_of(*graphs)
    edge_index = torch.cat([both_ways(edge_index), torch.tensor([[0, 3], [0, 3]])], dim=1)
    count = edge_index.size(1)
    data = Data(torch.randn(len(batch), 6), edge_index, torch.randn(count, 2))
    data = KHopSample(num_samples=2)(data).update({"batch": batch})
    data.edge_weight = (torch.rand(count) - 0.1).relu()
    return {key: data[key] for key in ("x", "edge_index", *MODELS[name][1].split())}


def exported(model, given):
    sizes = {key: {1 if "index" in key else 0: torch.export.Dim.DYNAMIC} for key in given}
    return torch.export.export(model, (), given, dynamic_shapes=sizes)


def results(model, given):
    x = given["x"].clone().requires_grad_()
    out = model(**given | {"x": x})
    grads = torch.autograd.grad(out.sin().sum(), (x, *model.parameters()))
    return out, grads[0], torch.cat([part.flatten() for part in grads[1:]])


def assert_agree(traced, model, name):
    for graphs in [mesh(7)], [mesh(3), star(140), mesh(2)]:
        given = inputs(name, *graphs)
        for ours, plain in zip(results(traced, given), results(model, given)):
            assert dense.relative_error(ours, plain.double()) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_one_compiled_graph_serves_all_sizes(name):
    """`aot_eager` traces as the default does, and needs no C++ compiler."""
    torch.compiler.reset()
    model = made(name)
    with torch._dynamo.config.patch(error_on_recompile=True):
        compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
        assert_agree(compiled, model, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_an_exported_program_serves_all_sizes(name):
    model = made(name)
    assert_agree(exported(model, inputs(name, mesh(4))).module(), model, name)


@pytest.mark.slow
def test_a_saved_program_runs_in_a_new_process_and_checks_its_edges(tmp_path):
    model, given = made("the model"), inputs("the model", mesh(9), star(20))
    torch.export.save(exported(model, inputs("the model", mesh(4))), tmp_path / "model.pt2")
    torch.save((given, model(**given).detach()), tmp_path / "case.pt")
    script = """
import graphgps_ext, pytest, torch
program, (given, expected) = torch.export.load("model.pt2").module(), torch.load("case.pt")
torch.testing.assert_close(program(**given), expected, atol=1e-3, rtol=1e-3)
with pytest.raises(ValueError, match="out of range"):
    program(**given | {"edge_index": given["edge_index"] + 1})
"""
    outcome = run_python(script, [], tmp_path)
    assert outcome.code == 0, outcome.output
