"""Whole runs inside hosts, each in a process of its own."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import raw_files
from support.isolated import run_command, run_python
from support.long_range import write_small
from support.real_networks import write_real
from torch_geometric.graphgym.utils import epoch as schedule

from graphgps_ext.hosts.resuming import evaluate_after_resuming
from graphgps_ext.report.reading import read_experiments

STAND_IN = Path(__file__).parent / "standin"
SELECTIONS = {
    "als": ["gnn.layer_type", "als", "gnn.als.heads", "2", "gnn.als.alpha", "0"],
    "ALS symmetric": ["gnn.layer_type", "Als", "gnn.als.asym", "False"],
    "ALS in GPS": ["model.type", "GPSModel", "gt.layer_type", "ALS+Transformer"],
    "als in gps": ["model.type", "GPSModel", "gt.layer_type", "als+transformer"],
    "alsplus": ["gnn.layer_type", "alsplus", "gnn.alsplus.heads", "2"],
    "ALSPlus in GPS": ["model.type", "GPSModel", "gt.layer_type", "ALSPlus+Transformer"],
    "hoga": ["gnn.layer_type", "hoga", "gnn.hoga.heads", "2", "gnn.khop.num_samples", "2"],
    "HoGA in GPS": ["model.type", "GPSModel", "gt.layer_type", "HoGA+Transformer"],
}

# Runs a host's main.py as a user who edits imports would. The patches are loaded first and the
# plugin is then forgotten, so that the line under test is what brings it in.
BY_IMPORT = """
import runpy, sys
from torch_geometric.graphgym import register
registries = register.config_dict, register.layer_dict, register.loader_dict
before = list(map(dict, registries))
from graphgps_ext.hosts.drift_patches import patch_before_import
patch_before_import()
for registry, entries in zip(registries, before):
    registry.clear()
    registry.update(entries)
for name in [name for name in sys.modules if name.startswith("graphgps_ext")]:
    del sys.modules[name]

folder = sys.argv.pop(1)
sys.path.insert(0, folder)
import_host = lambda: runpy.run_path(folder + "/main.py")
{imports}
runpy.run_path(folder + "/main.py", run_name="__main__")
"""


def losses(folder):
    lines = (folder / "results/tiny/0/train/stats.json").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def assert_learns(outcome, folder):
    assert outcome.code == 0, outcome.output
    assert re.search(r"\(conv\): \w+Conv\(16, ", outcome.output)
    assert losses(folder)[-1] < 0.9 * losses(folder)[0]


def assert_refused(outcome, message):
    assert outcome.code == 1 and "Traceback" not in outcome.output, outcome.output
    assert re.search(message, outcome.output), outcome.output


@pytest.mark.parametrize("selection", SELECTIONS)
def test_one_config_line_selects_the_layer(host, tiny, tmp_path, selection):
    outcome = run_command(["host", host / "main.py", *tiny, *SELECTIONS[selection]], tmp_path)
    assert_learns(outcome, tmp_path)
    assert_reported(tmp_path)


@pytest.mark.parametrize(
    "selection",
    [
        "model.type spatial gnn.layer_type ALS",
        "model.type lookup gt.layer_type HoGA",
        "model.type branches gt.layer_type GCN+ALS+hoga",
    ],
)
def test_the_slots_of_other_forks(tiny, tmp_path, selection):
    outcome = run_command(["host", STAND_IN, *tiny, *selection.split()], tmp_path)
    assert_learns(outcome, tmp_path)
    if "+" in selection:
        assert re.search(r"(?s)Mean\(.*ALSConv\(.*HoGAConv\(", outcome.output)


@pytest.mark.parametrize("logged_in", [False, True])
def test_without_a_login_wandb_logs_offline(tmp_path, logged_in):
    if find_spec("wandb") is None:
        pytest.skip("needs wandb")
    script = f"""
import os
os.environ.update(HOME=".", NETRC="none", WANDB_ERROR_REPORTING="false")
os.environ.pop("WANDB_MODE", None), os.environ.pop("WANDB_API_KEY", None)
from graphgps_ext.graphgym.tracking import can_track
import wandb
if {logged_in}:
    wandb.login = lambda **_: True
assert can_track() and can_track()
assert wandb.setup().settings.mode == ("online" if {logged_in} else "offline")
"""
    outcome = run_python(script, [], tmp_path)
    assert outcome.code == 0 and outcome.output.count("logs offline") == (not logged_in), (
        outcome.output
    )


def assert_reported(folder):
    (experiment,) = read_experiments([folder / "results"])
    (run,) = experiment.finished
    assert run.epochs == len(losses(folder)) and run.parameters > 0
    if (aggregate := folder / "results/tiny/agg/test/best.json").exists():
        assert run.test == pytest.approx(json.loads(aggregate.read_text())[experiment.metric])


@pytest.mark.parametrize("selection", ["als", "HoGA in GPS"])
@pytest.mark.parametrize(
    "imports", ["import graphgps_ext; import_host()", "import_host(); import graphgps_ext"]
)
def test_either_import_order(host, tiny, tmp_path, imports, selection):
    script = BY_IMPORT.format(imports=imports)
    assert_learns(run_python(script, [host, *tiny, *SELECTIONS[selection]], tmp_path), tmp_path)


@pytest.mark.parametrize("network", ["custom_gnn", "GPSModel"])
def test_numbers_are_unchanged_when_not_selected(host, tiny, tmp_path, network):
    arguments = [host, *tiny, "model.type", network, "gnn.dropout", "0.2", "accelerator", "cpu"]
    run_python(BY_IMPORT.format(imports=""), arguments, tmp_path / "without")
    run_command(["host", *arguments], tmp_path / "with")
    assert len(losses(tmp_path / "with")) == 5
    assert losses(tmp_path / "with") == losses(tmp_path / "without")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("gnn.als.head 2", "'gnn.als.head' in the command line. Did you mean 'gnn.als.heads'"),
        ("gnn.layer_type als gnn.als.heads 5", "gnn.als.heads is 5, but must divide the width 16"),
        ("gnn.layer_type alss", "Unknown layer 'alss' in gnn.layer_type.*als"),
        ("gnn.layer_type als model.type GPSModel", "'GPSModel' ignores gnn.layer_type"),
        ("model.type GPSmodel", "tiny.yaml: Unknown model.type.*Did you mean 'GPSModel'"),
    ],
)
def test_mistakes_are_named(host, tiny, tmp_path, overrides, message):
    assert_refused(run_command(["host", host, *tiny, *overrides.split()], tmp_path), message)


@pytest.mark.parametrize(
    ("old", "new", "selection", "message"),
    [
        ("build_conv_model", "choose", "als", "not understood"),
        ("local_model", "neighbourhood", "ALS in GPS", "not understood.*local_model"),
        (
            "from torch import nn",
            "import missing_module",
            "als",
            "needs the module 'missing_module'",
        ),
        ("from torch import nn", "input('Update? ')", "als", "asks a question.*Update"),
    ],
)
def test_other_forks_get_a_plain_message(tiny, tmp_path, old, new, selection, message):
    fork = Path(shutil.copytree(STAND_IN, tmp_path / "a fork"))
    source = fork / "lookalike/networks.py"
    text = source.read_text().replace(old, new)
    # The first fork has no GPS layer beside its network either.
    source.write_text(text.replace("local_gnn_type", "kind") if new == "choose" else text)
    assert_refused(run_command(["host", fork, *tiny, *SELECTIONS[selection]], tmp_path), message)


def test_a_path_that_is_no_checkout(tmp_path):
    assert_refused(run_command(["host", tmp_path], tmp_path), "main.py is no Python file")


@pytest.mark.host
@pytest.mark.parametrize("host", ["fork"], indirect=True)
@pytest.mark.parametrize("model", ["ALS", "GPS-ALS", "ALSPlus", "HoGA", "GPS-HoGA"])
@pytest.mark.parametrize(("name", "classes"), [("VOC", 21), ("COCO", 81)])
def test_lrgb_configs_keep_the_budget(host, tmp_path, name, classes, model):
    raw_files.superpixels(tmp_path / "datasets", name, classes)
    config = f"lrgb/{name.lower()}superpixels-{model}"
    small = ["optim.max_epoch", "1", "num_threads", "1", "num_workers", "0"]
    outcome = run_command(["host", host, "--cfg", config, *small], tmp_path)
    assert outcome.code == 0, outcome.output
    assert 400_000 < int(re.search(r"Num parameters: (\d+)", outcome.output)[1]) <= 500_000


@pytest.mark.host
@pytest.mark.parametrize("host", ["upstream"], indirect=True)
def test_a_config_for_upstream_runs_there(host, tmp_path):
    raw_files.superpixels(tmp_path / "datasets", "VOC", 21)
    small = ["optim.max_epoch", "1", "num_threads", "1", "num_workers", "0"]
    arguments = ["host", host, "--cfg", "lrgb/vocsuperpixels-ALS-upstream", *small]
    outcome = run_command(arguments, tmp_path)
    assert outcome.code == 0 and "Num parameters: 469796" in outcome.output, outcome.output


@pytest.mark.host
@pytest.mark.parametrize("host", ["upstream", "fork"], indirect=True)
@pytest.mark.parametrize(
    "overrides",
    [
        "dataset.name distance",
        "dataset.name LRIM-16-hard model.loss_fun mse dataset.node_encoder_name LinearNode+LapPE "
        "posenc_LapPE.enable True posenc_LapPE.model DeepSet posenc_LapPE.dim_pe 4",
        "dataset.name glora-12 dataset.task_type classification model.loss_fun cross_entropy "
        "gnn.head san_graph model.graph_pooling last_node metric_best accuracy metric_agg argmax",
    ],
)
def test_generated_benchmarks_pass_through_the_hosts_loader(host, tmp_path, overrides):
    write_small(tmp_path / "datasets")
    small = f"name_tag a optim.base_lr 0.003 num_threads 1 {overrides}".split()
    outcome = run_command(
        ["host", host, "--cfg", "long_range/distance-ALSPlus-host", *small], tmp_path
    )
    assert outcome.code == 0, outcome.output
    rows = (tmp_path / "results/distance-ALSPlus-host-a/0/train/stats.json").read_text().split("\n")
    assert json.loads(rows[8])["loss"] < json.loads(rows[0])["loss"]


@pytest.mark.host
@pytest.mark.parametrize("host", ["upstream", "fork"], indirect=True)
@pytest.mark.parametrize("task", ["power", "roads", "rna"])
def test_real_benchmarks_pass_through_the_hosts_loader(host, tmp_path, task):
    write_real(tmp_path / "datasets")
    small = [
        "optim.max_epoch",
        "6",
        "optim.num_warmup_epochs",
        "1",
        "optim.base_lr",
        "0.003",
        "num_threads",
        "1",
    ]
    outcome = run_command(["host", host, "--cfg", f"real/{task}-ALSPlus-host", *small], tmp_path)
    assert outcome.code == 0 and "alsplus changes defaults" in outcome.output, outcome.output
    rows = (tmp_path / f"results/{task}-ALSPlus-host/0/train/stats.json").read_text().split("\n")
    assert json.loads(rows[5])["loss"] < json.loads(rows[0])["loss"]


def test_earlier_results_stay(host, tiny, tmp_path):
    def run(arguments):
        return run_command(
            ["host", host, *tiny, "optim.max_epoch", 1, *arguments.split()], tmp_path
        )

    assert run("gnn.dim_inner 16").code == 0
    files = [path for path in (tmp_path / "results").rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    assert_refused(run("gnn.dim_inner 20"), "holds earlier results, and train.auto_resume is off")
    for more in "train.auto_resume True", "seed 1":
        assert_refused(run(f"gnn.dim_inner 20 {more}"), r"gnn.dim_inner \(16, now 20\)")
    assert_refused(run("seed 1 optim.max_epoch 2"), "other values of optim.max_epoch")
    assert [path.read_bytes() for path in files] == before
    assert run("seed 1").code == 0


def test_seeds_get_folders_in_a_fork_that_writes_straight_into_out_dir(flat_fork, tiny, tmp_path):
    def run(arguments):
        return run_command(
            ["host", flat_fork, *tiny, "optim.max_epoch", 1, *arguments.split()], tmp_path
        )

    assert run("seed 0").code == run("seed 3").code == 0
    assert_refused(run("seed 0"), "tiny/0 holds earlier results")
    (experiment,) = read_experiments([tmp_path / "results"])
    assert [(run.seed, run.epochs) for run in experiment.finished] == [(0, 1), (3, 1)]


@pytest.mark.parametrize("selection", ["als", "ALSPlus in GPS"])
def test_a_swap_shows_both_sizes_and_a_budget_sets_the_width(host, tiny, tmp_path, selection):
    options = [*SELECTIONS[selection], "model.max_parameters", 9000, "optim.max_epoch", 1]
    outcome = run_command(["host", host, *tiny, *options], tmp_path)
    assert outcome.code == 0, outcome.output
    (run,) = read_experiments([tmp_path / "results"])[0].finished
    assert 7000 < run.parameters <= 9000
    assert re.search(rf"Width \d+ gives {run.parameters:,} parameters", outcome.output)
    assert re.search(
        rf"(?i)Parameters: [\d,]+ with gine.*, and {run.parameters:,} with als", outcome.output
    )


def test_each_seed_of_one_process_gets_the_same_size(tiny, tmp_path):
    shutil.copytree(STAND_IN, fork := tmp_path / "fork")
    again = (
        "    print('sizes', [sum(p.numel() for p in create_model().parameters()) for _ in 'ab'])\n"
    )
    (fork / "main.py").write_text((fork / "main.py").read_text() + again)
    sized = "gnn.layer_type alsplus model.size_like gineconv gnn.dim_inner 64 optim.max_epoch 1"
    outcome = run_command(["host", fork, *tiny, *sized.split()], tmp_path)
    (run,) = read_experiments([tmp_path / "results"])[0].finished
    assert f"sizes {[run.parameters] * 2}" in outcome.output
    assert outcome.output.count("Parameters: ") == 1 and "To keep the size" not in outcome.output


def test_a_resumed_run_evaluates_its_first_epoch(monkeypatch):
    monkeypatch.setattr(schedule, "is_eval_epoch", lambda epoch: epoch % 5 == 4)
    evaluate_after_resuming()
    asked = 2, 2, 3, 4, 5, 1, 2  # Hosts ask twice in an epoch, and then resume the next seed.
    assert [epoch for epoch in asked if schedule.is_eval_epoch(epoch)] == [2, 2, 4, 1]


def test_a_swap_says_why_the_configs_own_layer_has_no_size(tiny, tmp_path):
    own = tmp_path / "own.yaml"
    own.write_text(re.sub(r"layer_type: gine\w*", "layer_type: absent", tiny[1].read_text()))
    options = ["--cfg", own, *tiny[2:], "gnn.layer_type", "als", "optim.max_epoch", 1]
    outcome = run_command(["host", STAND_IN, *options], tmp_path)
    assert outcome.code == 0, outcome.output
    assert re.search(r"Parameters: [\d,]+ with als. With absent it cannot be built", outcome.output)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("io.makedirs_rm_exist('elsewhere')", "would delete the results in"),
        ("shutil.rmtree('elsewhere/run')", "would delete the results in"),
        ("io.dict_to_json({}, 'elsewhere')", "cannot write its results"),
    ],
)
def test_a_host_neither_deletes_results_nor_hides_a_failed_write(tmp_path, call, message):
    (rows := tmp_path / "elsewhere/run/val/stats.json").parent.mkdir(parents=True)
    rows.touch()
    (tmp_path / "main.py").write_text(
        "import contextlib, shutil\nfrom torch_geometric.graphgym.utils import io\n"
        f"with contextlib.suppress(Exception): {call}"
    )
    assert_refused(run_command(["host", tmp_path], tmp_path), message)
    assert rows.exists()
