"""`train`, `compare` and `load`, called several times in one process."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support.commands import command
from support.user_data import molecule_table
from torch_geometric.data import Batch, Data
from torch_geometric.utils import from_smiles

from graphgps_ext import compare, load, train
from graphgps_ext.datasets.generated import chains, rings

pytestmark = pytest.mark.usefixtures("workplace")
SMALL = {"optim": {"max_epoch": 3, "num_warmup_epochs": 0}, "gnn.layers_mp": np.int64(1)}


def test_two_models_in_one_process(config, capsys):
    config.gnn.dim_inner, before = 77, torch.get_num_threads()
    graphs, one = rings(40), chains(10)
    first = train(graphs, SMALL | {"num_threads": 1})
    predicted = first.predict(graphs[:5])
    second = train(one, SMALL, model="gatedgcn")
    assert config.gnn.dim_inner == 77 and torch.get_num_threads() == before
    assert (first.metric, second.metric) == ("auc", "accuracy") and graphs[0].x.shape[1] == 1
    pd.testing.assert_frame_equal(load(first.path).predict(graphs[:5]), predicted)
    assert list(second.history.query("split == 'val'")["epoch"]) == [0, 1, 2]

    test = second.predict(split="test")
    assert (test["prediction"] == one.y[one.test_mask].numpy()).mean() == pytest.approx(
        second.score
    )
    assert first.embed(graphs, "graph").shape == (40, 1 + first.settings["gnn.dim_inner"])
    command(f"predict {first.path} --split all --out all.csv")
    pd.testing.assert_frame_equal(pd.read_csv("all.csv"), first.predict(), check_dtype=False)

    capsys.readouterr()
    assert train(graphs, SMALL | {"num_threads": 1}).path == first.path
    assert "finished earlier" in capsys.readouterr().out
    assert train(graphs[2:], SMALL).path != first.path


def test_a_named_run_takes_more_epochs_and_is_fine_tuned():
    train(chains(10), SMALL, config="demo/chains-ALS", name="mine")
    longer = train(
        chains(10), SMALL | {"optim.max_epoch": 5}, config="demo/chains-ALS", name="mine"
    )
    assert longer.history["epoch"].max() == 4
    source = train(rings(40), SMALL)
    tuned = train(rings(40), {"optim.max_epoch": 1, "pretrained.dir": source.path})
    assert tuned.settings["gnn.layers_mp"] == 1


def test_molecules_as_objects_and_as_text():
    table = molecule_table()
    graphs = [from_smiles(row.smiles).update({"y": row.solubility}) for row in table.itertuples()]
    run = train(graphs, SMALL)
    assert run.settings["dataset.split_mode"] == "scaffold"
    pd.testing.assert_frame_equal(run.predict(graphs), run.predict(table["smiles"]))
    assert list(run.predict(["CCO", "C1"])["prediction_0"].isna()) == [False, True]


def test_the_weights_of_a_data_object_are_used():
    graph = chains(10)
    graph.edge_weight = torch.rand(graph.num_edges)
    run = train(graph, SMALL, model="gcn")
    even = graph.clone().update({"edge_weight": torch.ones(graph.num_edges)})
    assert not run.predict(graph).equals(run.predict(even))
    with pytest.raises(ValueError, match="trained on edge features"):
        run.predict(chains(10))


@pytest.mark.slow
def test_compare():
    result = compare(rings(40), SMALL | {"gnn.dim_inner": 8}, seeds=2, jobs=1)
    scores = [run.score for run in result.runs["als"]]
    assert result.table["test"]["als"] == pytest.approx(np.mean(scores))
    assert result.verdict in repr(result) and load(result.path).path == result.best.path


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame(), {}, "is empty"),
        ([], {}, "must hold a PyG Data object"),
        (Data(torch.ones(2, 1), torch.tensor([[0], [1]])), {}, "no labels y"),
        ("chains", {"lable": "y"}, "Did you mean 'label'"),
        ("chains", {"model": "gatedgnc"}, "Did you mean 'gatedgcn'"),
    ],
)
def test_mistakes(data, options, message):
    with pytest.raises(ValueError, match=message):
        train(data, **options)
    assert not list(Path().rglob("stats.json"))


def test_a_runs_model_encodes_a_batch_and_can_be_trained_on():
    graphs = rings(40)
    run = train(graphs, SMALL, model="hoga")
    cached = set(Path("results/cache").iterdir())
    out = load(run.path).model(Batch.from_data_list(graphs[3:9]))
    assert set(Path("results/cache").iterdir()) == cached
    expected = run.predict(graphs[3:9])["probability_1"]
    assert out.sigmoid().flatten().tolist() == pytest.approx(list(expected), abs=1e-5)
    run.model.train()(graphs[0]).sum().backward()
    assert all(part.grad is not None for part in run.model.network.post_mp.parameters())
