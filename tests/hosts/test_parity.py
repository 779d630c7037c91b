"""The built-in models against those of toenshoff/LRGB, given its weights and the same graphs."""

import re
from pathlib import Path

import pytest
import torch
from support import raw_files
from support.isolated import run_python
from torch_geometric.data import Batch
from torch_geometric.graphgym import compute_loss
from torch_geometric.graphgym.config import cfg

from graphgps_ext.graphgym.config_file import find_config
from graphgps_ext.graphgym.labels import label_rows, task_kind
from graphgps_ext.runner import configure, experiment
from graphgps_ext.runner.metrics import Tally

pytestmark = pytest.mark.parametrize("host", ["fork"], indirect=True)
SETS = "vocsuperpixels", "coco", "peptides-func", "peptides-struct", "pcqm-contact"

IN_THE_HOST = """
import copy, sys, torch
from pathlib import Path
from graphgps_ext.hosts.cures import cure_before_import
from graphgps_ext.graphgym.config_file import merge_config
cure_before_import()
sys.path.insert(0, sys.argv[1])
import graphgps.utils as utils
from graphgps.transform.posenc_stats import compute_posenc_stats
from torch_geometric.data import Batch
from torch_geometric.graphgym import cfg, compute_loss, create_model, set_cfg

set_cfg(cfg)
merge_config(cfg, Path(sys.argv[2]), sys.argv[3:])
graphs, cfg.share.dim_in, cfg.share.dim_out = torch.load("given.pt")
cfg.posenc_RWSE.kernel.times = list(range(1, 21))
model = create_model(to_device=False).model
for graph in graphs:
    if "edge_label" in graph:
        graph.edge_index_labeled = graph.edge_label_index
with torch.no_grad():
    for parameter in model.parameters():  # Norms and biases must not all look alike.
        parameter += 0.02 * torch.randn_like(parameter)
    for _ in range(30):
        model(Batch.from_data_list(graphs))
    out, labels, *ranks = model.eval()(batch := Batch.from_data_list(graphs))
scores = {
    "loss": compute_loss(out, labels)[0].item(),
    "dirichlet": utils.dirichlet_energy(batch.x, batch.edge_index, batch.batch),
    "mad": utils.mean_average_distance(batch.x, batch.edge_index, batch.batch),
    "emb_norm": utils.mean_norm(batch.x),
    **(ranks[0] if ranks else {}),
}
encoded = compute_posenc_stats(copy.copy(graphs[0]), ["LapPE", "RWSE"], True, cfg)
count = sum(parameter.numel() for parameter in model.parameters())
torch.save((model.state_dict(), count, out, scores, encoded), "answer.pt")
"""


def by_place(weights):
    """In the order of both models: the host adds a local model of ours after the rest."""

    def place(name):
        layer = re.match(r"(?:gnn_)?layers\.(\d+)\.(local_model)?", name)
        return (1, int(layer[1]), not layer[2]) if layer else (2 * name.startswith("post_mp"),)

    kept = (name for name in weights if not name.endswith(("_x_mean", "_x_std")))
    return [weights[name] for name in sorted(kept, key=place)]


def compare(host, config, tmp_path, *overrides):
    raw_files.lrgb(tmp_path, config.name)
    configure.configure(config, ["dataset.dir", str(tmp_path), *overrides])
    configure.check_and_complete()
    graphs = list(experiment.load(configure.plan_runs(1))[1])[:6]
    torch.save((graphs, cfg.share.dim_in, cfg.share.dim_out), tmp_path / "given.pt")
    outcome = run_python(IN_THE_HOST, [host, config, *overrides], tmp_path)
    assert outcome.code == 0, outcome.output
    weights, count, expected, scores, encoded = torch.load(
        tmp_path / "answer.pt", weights_only=False
    )

    model = experiment.build_model(0).eval()
    assert sum(parameter.numel() for parameter in model.parameters()) == count
    model.load_state_dict(dict(zip(model.state_dict(), by_place(weights), strict=True)))
    with torch.no_grad():
        out, labels = model(batch := Batch.from_data_list(graphs))
    assert (out - expected).abs().max() < 1e-4

    tally, labels = Tally(task_kind()), label_rows(labels, len(out))
    tally.add_outputs(out, labels)
    tally.add_sum("loss", compute_loss(out, labels)[0], 1)
    tally.add_smoothness(batch)
    if tally.kind == "link":
        tally.add_ranks(batch)
    assert {name: tally.scores()[name] for name in scores} == pytest.approx(scores, 1e-3, 1e-5)
    for name in {"EigVals", "pestat_RWSE"} & set(graphs[0].keys()):
        torch.testing.assert_close(graphs[0][name], encoded[name], equal_nan=True)


@pytest.mark.parametrize("model", ["GCN", "GINE", "GatedGCN", "GPS"])
@pytest.mark.parametrize("data", SETS)
def test_the_hosts_tuned_configs(host, tmp_path, data, model):
    compare(host, Path(host, f"configs/LRGB-tuned/{data}-{model}.yaml"), tmp_path)


@pytest.mark.parametrize("model", ["ALS", "GPS-ALS", "HoGA", "GPS-HoGA"])
@pytest.mark.parametrize("data", SETS)
def test_our_configs(host, tmp_path, data, model):
    compare(host, find_config(f"lrgb/{data.replace('coco', 'cocosuperpixels')}-{model}"), tmp_path)


@pytest.mark.parametrize("layer", ["GCN+Transformer", "GINE+Transformer"])
def test_other_local_layers(host, tmp_path, layer):
    config = Path(host, "configs/LRGB-tuned/peptides-func-GPS.yaml")
    compare(host, config, tmp_path, "gt.layer_type", layer)
