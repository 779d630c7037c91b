"""A third layer, registered from outside the package."""

import re
from pathlib import Path

import pytest
from support import raw_files
from support.commands import command, rows
from support.isolated import run_python
from support.versions import needs_train

from graphgps_ext import register_layer

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples/third_layer.py").read_text()
SCRIPT = f"{EXAMPLE}\nfrom graphgps_ext.cli import main\nmain()"
TINY = "--cfg", ROOT / "tests/hosts/tiny.yaml", "dataset.dir", "data", "gnn.damped.power", "0.8"
SELECTIONS = "gnn.layer_type Damped", "model.type GPSModel gt.layer_type DAMPED+Transformer"


def losses(run):
    return [row["loss"] for row in rows(run / "train/stats.json")]


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize(
    "way",
    [pytest.param(["train"], marks=needs_train), ["host", ROOT / "tests/hosts/standin"]],
    ids=str,
)
def test_it_trains_here_and_in_a_host(way, selection, tmp_path):
    assert len(EXAMPLE.splitlines()) < 30
    raw_files.superpixels(tmp_path / "data")
    outcome = run_python(SCRIPT, [*way, *TINY, *selection.split()], tmp_path)
    assert outcome.code == 0, outcome.output
    run = tmp_path / "results/tiny/0"
    assert losses(run)[-1] < 0.95 * losses(run)[0]
    if way == ["train"]:
        facts = rows(run / "run.json")[0]
        assert 0 < facts["root_min"] < facts["root_max"]
    else:
        assert "(conv): GraphConv(16, 16)" in outcome.output


@needs_train
def test_each_part_of_a_cut_graph_gets_its_own_precomputation(tmp_path):
    line = "train --cfg demo/chains-GAT gnn.layer_type damped optim.max_epoch 3 gnn.batchnorm False"
    outcome = run_python(SCRIPT, [*line.split(), "train.sampler", "cluster"], tmp_path)
    assert outcome.code == 0, outcome.output
    first, *_, last = losses(tmp_path / "results/chains-GAT/0")
    assert last < first


@pytest.mark.parametrize(
    "selection", ["gnn.layer_type SAGEconv", "model.type GPSModel gt.layer_type gatconv+None"]
)
@needs_train
def test_the_built_in_models_take_graphgyms_layers(selection, workplace):
    raw_files.superpixels(Path("datasets"))
    command(f"train --cfg {TINY[1]} {selection}")
    assert losses(Path("results/tiny/0"))[-1] < 0.95 * losses(Path("results/tiny/0"))[0]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("GCNConv", {}, "GraphGym's already"), ("a+b", {}, "has a +"), ("x", {"act": {}}, "gnn.act")],
)
def test_names_that_are_taken(name, options, message):
    with pytest.raises(ValueError, match=message):
        register_layer(name, print, options=options)


def test_only_their_own_modules_and_networks_name_our_layers():
    package = ROOT / "graphgps_ext"
    above = (package / part for part in ("graphgym", "hosts", "pipeline", "results", "runner"))
    sources = [path for folder in above for path in folder.rglob("*.py")]
    pattern = re.compile(r"\b(als|alsplus|hoga)\b|ALS(Plus)?Conv|HoGAConv|KHop")
    naming = {path.name for path in sources if pattern.search(path.read_text())}
    naming -= {"migration.py", "keeping_results.py"}  # They read the configs of release 0.1.
    assert naming == {"als.py", "alsplus.py", "hoga.py", "plugin.py", "node_networks.py"}
