"""The five LRGB tasks, on small generated files in their raw formats."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from support import raw_files
from support.commands import command, rows, timeless
from support.isolated import run_python

from graphgps_ext.common.config_files import shipped_configs
from graphgps_ext.datasets import lrgb, precomputed

CONFIGS = [name for name in shipped_configs() if name.startswith("lrgb/")]
MANUAL = Path(__file__).parents[2] / "docs/lrgb.md"
SMALL = (
    "gnn.layers_mp 2 gt.layers 1 gnn.dim_inner 60 gt.dim_hidden 60 gnn.als.heads 2 "
    "optim.num_warmup_epochs 1 optim.max_epoch 6 optim.base_lr 0.005 train.batch_size 4"
)


def train(config, arguments=""):
    if not Path("datasets").exists():
        raw_files.lrgb(Path("datasets"), config)
    command(f"train --cfg lrgb/{config} {SMALL} {arguments}")
    return Path("results", config, "0")


def assert_learns(run):
    losses = [row["loss"] for row in rows(run / "train/stats.json")]
    assert losses[-1] < 0.98 * losses[0]


@pytest.mark.parametrize("name", CONFIGS)
def test_shipped_configs_have_the_documented_size_within_the_budget(name, capsys):
    raw_files.lrgb(Path("datasets"), name)
    command(f"prepare --cfg {name}")
    count = re.search(r"16 graphs, ([\d,]+) parameters", capsys.readouterr().out)[1]
    assert 400_000 < int(count.replace(",", "")) <= 500_000
    assert count in MANUAL.read_text()


@pytest.mark.parametrize(
    ("config", "metrics"),
    [
        ("vocsuperpixels-GPS-ALS", "f1 accuracy dirichlet mad emb_norm"),
        ("cocosuperpixels-HoGA", "f1 accuracy"),
        ("peptides-func-GPS-HoGA", "ap auc"),
        ("peptides-struct-ALS", "mae mse"),
        ("pcqm-contact-HoGA", "mrr mrr_filt mrr_filt_self hits@1 hits@10_filt"),
    ],
)
def test_each_task_trains_and_predicts(config, metrics):
    run = train(config)
    assert_learns(run)
    assert set(metrics.split()) < set(rows(run / "test/stats.json")[-1])
    metric, choose = metrics.split()[0], min if "struct" in config else max
    best = choose(rows(run / "val/stats.json"), key=lambda row: row[metric])
    assert rows(run / "run.json")[0]["best_epoch"] == best["epoch"]
    command(f"predict {run}")
    graphs = {line.split(",")[0] for line in (run / "predictions/test.csv").read_text().split()}
    assert graphs == {"graph", "12", "13", "14", "15"}


@pytest.mark.parametrize(
    ("config", "selection"),
    [
        *(("ALS", f"gnn.layer_type {n}") for n in ("gcnconv", "gineconv", "gatedgcnconv", "APPNP")),
        *(("GPS-ALS", f"gt.layer_type {n}+Transformer") for n in ("GCN", "GINE", "APPNP", "None")),
        ("GPS-ALS", "gt.layer_type CustomGatedGCN+None gt.batch_norm False gt.layer_norm True"),
        ("ALS", "model.type gnn gnn.head graph gnn.layers_post_mp 1"),
    ],
)
@pytest.mark.slow
def test_baselines_train(config, selection):
    assert_learns(train(f"peptides-func-{config}", selection))


def test_the_gated_baseline_has_the_published_size(capsys):
    raw_files.lrgb(Path("datasets"), "voc")
    command("prepare --cfg lrgb/vocsuperpixels-ALS gnn.layer_type gatedgcnconv")
    assert "472,646 parameters" in capsys.readouterr().out


def test_the_schedule_and_the_evaluation_period():
    run = train("peptides-struct-ALS", "optim.num_warmup_epochs 2 train.eval_period 4")
    factors = [row["lr"] / 0.005 for row in rows(run / "train/stats.json")]
    assert factors == pytest.approx([1e-6, 0.5, 1, 0.853553, 0.5, 0.146447], rel=1e-5)
    assert [row["epoch"] for row in rows(run / "val/stats.json")] == [0, 3, 5]


def test_a_seed_gives_the_same_numbers_with_and_without_workers():
    first = timeless(train("pcqm-contact-HoGA", "accelerator cpu") / "val/stats.json")
    again = train("pcqm-contact-HoGA", "accelerator cpu num_workers 1 --overwrite")
    assert timeless(again / "val/stats.json") == first


@pytest.mark.slow
def test_workers_need_not_be_forked(tmp_path):
    raw_files.lrgb(Path("datasets"), "peptides-func")
    line = f"train --cfg lrgb/peptides-func-GPS-HoGA {SMALL} num_workers 1 optim.max_epoch 1"
    script = "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)\n"
    outcome = run_python(
        f"{script}from graphgps_ext.cli import main; main()", line.split(), tmp_path
    )
    assert outcome.code == 0 and "best epoch 0" in outcome.output, outcome.output


def test_training_after_prepare_computes_nothing_until_an_option_changes(monkeypatch):
    raw_files.lrgb(Path("datasets"), "peptides-func")
    command("prepare --cfg lrgb/peptides-func-GPS-HoGA accelerator cuda wandb.use True")
    assert not Path("results").exists()

    def forbid(*_):
        pytest.fail("computed again")

    monkeypatch.setattr(precomputed, "compute_all", forbid)
    monkeypatch.setattr(lrgb.Part, "process", forbid)
    train("peptides-func-GPS-HoGA", "optim.max_epoch 1 --repeat 2")
    with pytest.raises(pytest.fail.Exception, match="computed again"):
        train("peptides-func-GPS-HoGA", "posenc_LapPE.eigen.laplacian_norm sym name_tag sym")


def test_a_failed_download_keeps_the_files_and_says_what_is_missing():
    raw_files.lrgb(Path("datasets"), "peptides-func")
    raw = Path("datasets/LRGBDataset/peptides-func/raw")
    (raw / "val.pt").unlink()
    with pytest.raises(SystemExit, match=r"(?s)download failed.*peptides-func/raw/val\.pt"):
        train("peptides-func-ALS")
    assert {path.name for path in raw.iterdir()} == {"train.pt", "test.pt"}


def test_a_download_is_unpacked(monkeypatch):
    raw_files.lrgb(Path("elsewhere"), "peptides-func")
    with zipfile.ZipFile("data.zip", "w") as archive:
        for path in Path("elsewhere").rglob("*.pt"):
            archive.write(path, f"peptidesfunc/{path.name}")
    monkeypatch.setattr(lrgb, "download_url", lambda _, folder: shutil.copy("data.zip", folder))
    command("prepare --cfg lrgb/peptides-func-ALS")
    assert [path.name for path in Path("datasets/LRGBDataset").iterdir()] == ["peptides-func"]


@pytest.mark.slow
def test_wandb_gets_a_run_for_each_seed(monkeypatch, tmp_path):
    wandb = pytest.importorskip("wandb")
    for name in "DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR":
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    logged = []
    monkeypatch.setattr(wandb.Run, "log", lambda run, row: logged.append((run.name, row)))
    run = train("peptides-func-ALS", "wandb.use True optim.max_epoch 2 --repeat 2")
    wandb.teardown()
    assert [name[-2:] for name, _ in logged] == ["/0", "/0", "/1", "/1"]
    assert logged[1][1]["val/ap"] == pytest.approx(rows(run / "val/stats.json")[1]["ap"], 1e-4)


@pytest.mark.parametrize(
    "option",
    [
        "gt.layer_type ALS+Performer",
        "gt.layer_type PNA+Transformer",
        "gt.bigbird.block_size 3",
        "model.type SANTransformer",
        "gnn.head san_graph",
        "model.graph_pooling node_ensemble",
        "model.loss_fun subtoken_cross_entropy",
        "optim.scheduler reduce_on_plateau",
        "posenc_SignNet.enable True",
        "posenc_LapPE.model Transformer",
        "posenc_LapPE.pass_as_var True",
        "pretrained.dir weights",
        "dataset.node_encoder_name VOCNode+SignNet",
        "dataset.format PyG-CLUSTER",
        "dataset.name edge_wt_only_coord",
        "dataset.slic_compactness 10",
        "dataset.transform ego",
        "train.mode inference-only",
    ],
)
def test_what_only_a_host_implements_points_to_it(option):
    with pytest.raises(SystemExit, match="graphgps-ext host") as error:
        train("vocsuperpixels-GPS-ALS", option)
    assert option.split()[0] in str(error.value) and not Path("results").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("gt.dim_hidden 64", "must be equal"),
        ("gt.n_heads 7", "gt.n_heads is 7, but must divide"),
        ("gt.layer_type ALS", "a local and a global layer"),
        ("gt.layer_type GCN+None gnn.layer_type hoga", "ignores gnn.layer_type"),
        ("posenc_LapPE.enable False", "set posenc_LapPE.enable True"),
        ("posenc_LapPE.dim_pe 60", "dim_pe take 60 channels"),
        ("dataset.node_encoder_name Atom", "Atom encodes 9 node features, not 14"),
        ("dataset.node_encoder False", "Nothing takes the 14 node features"),
        ("gt.layer_type GINE+None dataset.edge_encoder False", "GINE needs embedded edge"),
        ("gnn.head mlp_graph", "does not fit classification of 1 graph"),
        ("metric_best mae", "metric_best of a multiclass task"),
        (
            "dataset.node_encoder_name RWSE posenc_RWSE.enable True posenc_RWSE.model linear "
            "posenc_RWSE.kernel.times_func open('made','w')",
            "a times_func such as range",
        ),
    ],
)
def test_mistakes_are_named(option, message):
    with pytest.raises(SystemExit, match=message):
        train("vocsuperpixels-GPS-ALS", option)
    assert [path.name for path in Path().iterdir()] == ["datasets"]


@pytest.mark.slow
def test_the_rings_demo_needs_its_encoding():
    def score(options):
        command(f"train --cfg demo/rings-GPS-ALS optim.max_epoch 8 --overwrite {options}")
        return rows("results/rings-GPS-ALS/agg/test/best.json")[0]["accuracy"]

    assert score("") > 0.95 and score("dataset.node_encoder_name LinearNode") < 0.7


def test_checkpoints_are_written_at_their_period_and_at_the_end():
    run = train("peptides-func-ALS", "train.ckpt_period 4")
    epochs = [torch.load(run / f"ckpt/{name}.ckpt")["epoch"] for name in ("previous", "latest")]
    assert epochs == [4, 6]
