"""The built-in models against those of toenshoff/LRGB, given the same weights and graphs.

`parity.json` has each case's settings and the fork's answers, so the comparison needs no checkout.
With one, the answers are checked against it. WRITE_PARITY=1 then stores them anew (without `-n`).
"""

import json
import os
from pathlib import Path

import pytest
import torch
import yaml
from support import parity, raw_files
from support.isolated import run_python
from support.versions import needs_train
from torch_geometric.data import Batch

from graphgps_ext.common.config_files import find_config, nested
from graphgps_ext.pipeline.building import build
from graphgps_ext.pipeline.labels import Task
from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.losses import batch_loss
from graphgps_ext.pipeline.migration import without_defaults
from graphgps_ext.pipeline.resolving import read_config, resolve
from graphgps_ext.runner.starting import run_data
from graphgps_ext.runner.training.metrics import Tally

ANSWERS = Path(__file__).with_name("parity.json")
SETS = "vocsuperpixels", "coco", "peptides-func", "peptides-struct", "pcqm-contact"
THEIRS = [f"{data}-{model}" for data in SETS for model in ("GCN", "GINE", "GatedGCN", "GPS")]
THEIRS += [f"peptides-func-GPS {layer}+Transformer" for layer in ("GCN", "GINE")]
OURS = [
    f"lrgb/{data.replace('coco', 'cocosuperpixels')}-{model}"
    for data in SETS
    for model in ("ALS", "GPS-ALS", "HoGA", "GPS-HoGA")
]
MODEL_KEYS = "dataset.", "model.", "gnn.", "gt.", "posenc_"

IN_THE_HOST = """
import copy, json, sys, torch
from pathlib import Path
from support import parity
from graphgps_ext.hosts.drift_patches import patch_before_import
from graphgps_ext.common.config_files import merge_config
patch_before_import()
sys.path.insert(0, sys.argv[1])
import graphgps.utils as utils
from graphgps.transform.posenc_stats import compute_posenc_stats
from torch_geometric.data import Batch
from torch_geometric.graphgym import cfg, compute_loss, create_model, set_cfg

set_cfg(cfg)
merge_config(cfg, Path(sys.argv[2]), sys.argv[3:])
graphs, cfg.share.dim_in, cfg.share.dim_out = torch.load("given.pt")
cfg.posenc_RWSE.kernel.times = list(range(1, 21))
model = parity.with_fixed_weights(create_model(to_device=False).model)
for graph in graphs:
    if "edge_label" in graph:
        graph.edge_index_labeled = graph.edge_label_index
with torch.no_grad():
    out, labels, *ranks = model(batch := Batch.from_data_list(graphs))
scores = {
    "loss": compute_loss(out, labels)[0].item(),
    "dirichlet": utils.dirichlet_energy(batch.x, batch.edge_index, batch.batch),
    "mad": utils.mean_average_distance(batch.x, batch.edge_index, batch.batch),
    "emb_norm": utils.mean_norm(batch.x),
    **(ranks[0] if ranks else {}),
}
encoded = compute_posenc_stats(copy.copy(graphs[0]), ["LapPE", "RWSE"], True, cfg)
encoded = {name: encoded[name] for name in parity.ENCODINGS if name in graphs[0]}
Path("answer.json").write_text(json.dumps(parity.answer(model, out, scores, encoded)))
"""


def stored():
    return json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}


def load(case, config, overrides, folder):
    raw_files.lrgb(folder, case.split()[0].removesuffix(".yaml"))
    data = run_data(resolve(config, ["dataset.dir", str(folder), *overrides]))
    graphs = list(data.inputs().graphs)[:6]
    for number, graph in enumerate(graphs):
        if "EigVecs" in graph:  # Those of a repeated eigenvalue differ between libraries.
            graph.EigVecs = graph.EigVecs * 0 + parity.numbers(number, graph.EigVecs.shape)
    return data.config, graphs


def our_answer(config, graphs, score_names):
    model, task = parity.with_fixed_weights(build(config)), Task.of(config)
    with torch.no_grad(), lent(config):
        out, labels = model(batch := Batch.from_data_list(graphs))
        tally, labels = Tally(task.kind), task.rows(labels, len(out))
        tally.add_sum("loss", batch_loss(config, out, labels), 1)
    tally.add_outputs(out, labels)
    tally.add_smoothness(batch)
    if tally.kind == "link":
        tally.add_ranks(batch)
    scores = {name: tally.scores()[name] for name in score_names}
    return parity.answer(model, out, scores, graphs[0])


def assert_agree(ours, theirs):
    assert ours["parameters"] == theirs["parameters"]
    spread = float(torch.tensor(theirs["out"]).std())
    assert spread > 0.01 and ours["out"] == pytest.approx(theirs["out"], abs=1e-4 * max(spread, 1))
    assert ours["scores"] == pytest.approx(theirs["scores"], 1e-3, 1e-5)
    assert ours["encodings"] == pytest.approx(theirs["encodings"], abs=1e-5)


@pytest.mark.parametrize("case", THEIRS + OURS)
@needs_train
def test_against_the_stored_answers(case, tmp_path):
    theirs, config = stored()[case], tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump(nested(theirs["settings"])))
    loaded = load(case, find_config(case) if case in OURS else config, [], tmp_path)
    assert_agree(our_answer(*loaded, theirs["scores"]), theirs)


@pytest.mark.host
@pytest.mark.parametrize("host", ["fork"], indirect=True)
@pytest.mark.parametrize("case", THEIRS + OURS)
def test_the_stored_answers_are_the_forks(host, case, tmp_path):
    name, *layer = case.split()
    config = find_config(name) if case in OURS else host / f"configs/LRGB-tuned/{name}.yaml"
    overrides = ["gt.layer_type", *layer] if layer else []
    changed = without_defaults(read_config(config, overrides))
    settings = {key: value for key, value in changed.items() if key.startswith(MODEL_KEYS)}
    final, graphs = load(case, config, overrides, tmp_path)
    torch.save((graphs, final.share.dim_in, final.share.dim_out), tmp_path / "given.pt")
    outcome = run_python(IN_THE_HOST, [host, config, *overrides], tmp_path)
    assert outcome.code == 0, outcome.output

    answer = json.loads((tmp_path / "answer.json").read_text())
    if os.environ.get("WRITE_PARITY"):
        cases = stored() | {case: {"settings": {} if case in OURS else settings} | answer}
        lines = (f"{json.dumps(key)}: {json.dumps(cases[key])}" for key in sorted(cases))
        ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert_agree(answer, stored()[case])
