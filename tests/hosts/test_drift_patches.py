import pandas as pd
import pytest
import torch
from support.isolated import run_python

from graphgps_ext.hosts import scatter
from graphgps_ext.hosts.drift_patches import with_positional_series


def test_importing_the_package_changes_nothing_else(tmp_path):
    script = """
import builtins, sys, warnings, sklearn.metrics, torch
from torch_geometric.graphgym import register
config = sys.modules["torch_geometric.graphgym.config"]

def state():
    return (
        "torch_scatter" in sys.modules, builtins.input, config.load_cfg,
        sklearn.metrics.mean_squared_error, torch.optim.lr_scheduler.ReduceLROnPlateau.__init__,
        set(getattr(torch.serialization, "get_safe_globals", set)()), torch.get_num_threads(),
        torch.get_rng_state().tolist(), list(register.network_dict), list(register.act_dict),
        torch.cuda.synchronize, list(config.cfg), list(warnings.filters),
    )

before = state()
import graphgps_ext
assert state() == before
assert "als" in register.layer_dict and config.cfg.gnn.als.asym
"""
    outcome = run_python(script, [], tmp_path)
    assert outcome.code == 0, outcome.output


def test_scatter_stand_in():
    source, index = torch.tensor([[1.0, 8], [5, 2], [3, 3]]), torch.tensor([0, 0, 2])
    assert scatter.scatter_add(source, index, dim=0).tolist() == [[6, 10], [0, 0], [3, 3]]
    assert scatter.scatter(source, index, 0, None, 4, "mean")[[0, 3]].tolist() == [[3, 5], [0, 0]]
    values, origins = scatter.scatter_max(source, index, dim=0)
    assert values.tolist() == [[5, 8], [0, 0], [3, 3]]
    assert origins.tolist() == [[1, 0], [3, 3], [2, 2]]
    out = torch.ones(3, 2)
    scatter.scatter(source, index, dim=0, out=out, reduce="add")
    assert out.tolist() == [[7, 11], [1, 1], [4, 4]]


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="pandas 2 needs no cure")
def test_positional_indexing_returns_only_inside_the_cured_function():
    row = pd.DataFrame({"smiles": ["C"], "a": [1.0], "b": [2.0]}).iloc[0][["a", "b"]]
    assert with_positional_series(lambda: torch.Tensor([row]))().tolist() == [[1, 2]]
    with pytest.raises(KeyError):
        row[0]
