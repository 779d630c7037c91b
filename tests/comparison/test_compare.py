"""`compare` from start to end."""

import re
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import torch
from scipy.stats import ttest_rel
from support.commands import command, rows, wait_until
from support.user_data import molecule_table, people, ring_nodes, write_ring

import graphgps_ext
from graphgps_ext.comparison import budget, final_stage, heats_stage
from graphgps_ext.comparison.contenders import CONTENDERS
from graphgps_ext.comparison.heats import Entry, Heats
from graphgps_ext.comparison.standings import Standings
from graphgps_ext.datasets.long_range.distance import marked_trees
from graphgps_ext.errors import InputError
from graphgps_ext.runner.execution import this_process

QUICK = "--seeds 2 --jobs 1 --out out --set optim.max_epoch 2 gnn.layers_mp 1 gnn.dim_inner 8"


@pytest.mark.slow
def test_from_a_table_to_predictions_and_on_to_the_other_commands(capsys):
    molecule_table().to_csv("m.csv", index=False)
    command(f"compare m.csv --label active {QUICK}")
    said, table = capsys.readouterr().out, pd.read_csv("out/comparison.csv", index_col="model")
    assert "Split: scaffold" in said and "its atoms and bonds: solubility" in said
    assert list(table.index[:7]) == list(CONTENDERS) and set(table["runs"][:8]) == {2}
    assert table["test"]["gcn"] == pytest.approx(rows("out/gcn/agg/test/best.json")[0]["auc"])
    assert rows("out/comparison.json")[0]["verdict"] in said and Path("out/comparison.png").exists()

    splits = []
    for run in "mlp/1", "hoga/1":
        command(f"predict out/{run}")
        splits.append(list(pd.read_csv(f"out/{run}/predictions/test.csv")["graph"]))
    assert splits[0] == splits[1]
    command("predict out --data m.csv --out all.csv")
    assert len(pd.read_csv("all.csv")) == 60

    command(f"compare m.csv --label active {QUICK}")
    assert "[1/" not in capsys.readouterr().out
    command("train --cfg out/configs/gps.yaml --repeat 3")
    assert "gps/1: finished earlier" in capsys.readouterr().out
    command("tune --cfg out/configs/gcn.yaml --trials 2")
    command("lrgb --cfg out/configs/alsplus.yaml --seeds 0-3 --slurm --dry-run")
    said = capsys.readouterr().out
    assert "Best of 2" in said and "--array=0-1" in said

    with pytest.raises(SystemExit, match=r"columns.label.*another --out"):
        command(f"compare m.csv --label solubility {QUICK}")
    molecule_table()[1:].to_csv("m.csv", index=False)
    with pytest.raises(SystemExit, match="other values of the data"):
        command(f"compare m.csv --label active {QUICK}")


@pytest.mark.slow
def test_a_model_that_fails_is_left_out(monkeypatch, capsys):
    def fit(model, data, *more, real=this_process.fit):
        if data.config.gnn.layer_type == "hoga":
            raise InputError("The loss is nan.")
        real(model, data, *more)

    monkeypatch.setattr(this_process, "fit", fit)
    nx.write_gml(people(40), "g.gml")
    command(f"compare g.gml --task link {QUICK}")
    said = capsys.readouterr().out
    assert "hoga/1 failed: The loss is nan" in said and "a run failed: hoga" in said
    assert "hoga" not in set(pd.read_csv("out/comparison.csv")["model"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set seed 3", "does not take seed"),
        ("--seeds 1", "--seeds must lie between"),
        ("--set gnn.dropuot 0.1", "Did you mean 'gnn.dropout'"),
        ("--minutes 0.01 --jobs 1 --set gnn.layers_mp 1", "Give --minutes . or more"),
    ],
)
def test_mistakes(flags, message):
    nx.write_graphml(people(40), "g.graphml")
    with pytest.raises(SystemExit, match=message):
        command(f"compare g.graphml --label kind {flags}")
    assert not list(Path().rglob("stats.json"))


def test_too_large_a_graph(monkeypatch):
    monkeypatch.setattr("graphgps_ext.comparison.design.MOST_NODES_AND_EDGES", 50)
    nx.write_graphml(people(40), "g.graphml")
    with pytest.raises(SystemExit, match="takes at most 50"):
        command("compare g.graphml --label kind")


def test_configs_are_listed_and_printed(capsys):
    command("configs")
    assert "node/photo-ALS  " in capsys.readouterr().out
    command("configs demo/chains-ALS")
    Path("copy.yaml").write_text(capsys.readouterr().out)
    command("prepare --cfg copy.yaml")
    with pytest.raises(SystemExit, match="Did you mean 'node/photo-ALS'"):
        command("configs photo-ALS")


@pytest.mark.slow
def test_killed_and_started_again_it_finds_that_long_range_helps_with_distances():
    torch.save(marked_trees(120, 30, 50), "trees.pt")
    words = "compare trees.pt --seeds 3 --jobs 2 --out out --set optim.max_epoch 25 gnn.layers_mp 2"
    program = [sys.executable, "-m", "graphgps_ext", *words.split(), "train.eval_period", "5"]
    with subprocess.Popen(program, stdout=subprocess.DEVNULL) as first:
        wait_until(Path("out/gcn/0/run.json").exists)
        first.kill()
    kept = Path("out/gcn/0/run.json").stat().st_mtime_ns
    assert "Long range helped" in subprocess.check_output(program, text=True)
    assert Path("out/gcn/0/run.json").stat().st_mtime_ns == kept


@pytest.mark.slow
def test_labels_that_follow_from_a_nodes_own_features(capsys):
    nx.write_graphml(people(300), "g.graphml")
    sizes = "--seeds 3 --jobs 2 --set optim.max_epoch 100"
    command(f"compare g.graphml --label kind {sizes}")
    (record,) = rows("results/g-compare/comparison.json")
    assert not record["helped"] and re.search("did not help|No clear gain", capsys.readouterr().out)


@pytest.mark.slow
def test_a_failed_write_ends_it_and_the_same_command_goes_on(capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write_ring(ring_nodes().assign(split=["train", "val", "test"] * 40))
    Path("out/alsplus/1").mkdir(parents=True)
    Path("out/alsplus/1/ckpt").touch()
    with pytest.raises(SystemExit, match=r"Cannot write .*alsplus/1/ckpt"):
        command(f"compare tables {QUICK}")
    assert "verdict" not in rows("out/comparison.json")[0]
    Path("out/alsplus/1/ckpt").unlink()
    command(f"compare tables {QUICK}")
    table = pd.read_csv("out/comparison.csv", index_col="model")
    assert set(CONTENDERS) <= set(table.index)
    assert {rows(path)[0]["threads"] for path in Path("out").glob("*/*/attempts.json")} == {1}

    # The split is the data's own, so the test is the plain paired one.
    assert "Other test rows could move the gap" in capsys.readouterr().out
    scores = [
        [graphgps_ext.load(f"out/{model}/{seed}").score for seed in (0, 1)]
        for model in ("gps", table["p"][:7].isna().idxmax())
    ]
    assert table["p"]["gps"] == pytest.approx(ttest_rel(*scores).pvalue)


@pytest.mark.slow
def test_by_default_it_times_itself_and_more_minutes_go_on_from_there(capsys, monkeypatch):
    # On a fast machine, such small models would otherwise finish learning in the first call.
    monkeypatch.setattr(Standings, "late_gain", lambda *_: 1.0)
    torch.save(marked_trees(120, 30, 50), "trees.pt")
    words, clock = "compare trees.pt --jobs 1 --out out --set gnn.layers_mp 1", time.monotonic()
    command(f"{words} --minutes 0.7")
    assert time.monotonic() - clock < 2 * 42  # benchmarks/verdicts.py measures how closely.
    (first,), said = rows("out/comparison.json"), capsys.readouterr().out
    assert len(first["finalists"]) == 3 and re.search(r"with --minutes \d+ goes on", said)
    table = pd.read_csv("out/comparison.csv", index_col="model")
    assert table.steps[first["finalists"]].nunique() == 1 and table.runs["mlp"] == 1

    command(f"{words} --minutes 0.7")
    assert "[1/" not in capsys.readouterr().out
    command(f"{words} --minutes 1.1")
    (second,) = rows("out/comparison.json")
    assert second["heats"] == first["heats"]
    assert second["length"]["optim.max_epoch"] > first["length"]["optim.max_epoch"]
    assert len(rows(f"out/{second['finalists'][1]}/0/attempts.json")) > 1


@pytest.mark.slow
def test_the_next_best_model_replaces_a_finalist_that_fails(monkeypatch, capsys):
    def fit(model, data, folder, *more, real=this_process.fit):
        if folder.path.parent.name == "gcn":
            raise InputError("The loss is nan.")
        real(model, data, folder, *more)

    def ranking(heats, ranges):
        order = "gcn", "mlp", "hoga"
        return [Entry(1, name, 0.01) for name in order if CONTENDERS[name].range in ranges]

    monkeypatch.setattr(this_process, "fit", fit)
    monkeypatch.setattr(Heats, "ranking", ranking)
    monkeypatch.setattr(heats_stage, "FEWEST_STEPS", 2)
    monkeypatch.setattr(final_stage, "FEWEST_STEPS", 2)
    monkeypatch.setattr(final_stage, "MOST_GROWTH", 1)
    monkeypatch.setattr(budget, "USUAL_STEPS", 10)
    monkeypatch.setattr(budget, "USUAL_PASSES", 1)
    write_ring(ring_nodes())
    command("compare tables --seeds 2 --jobs 1 --out out --set gnn.layers_mp 1 gnn.dim_inner 8")
    assert rows("out/comparison.json")[0]["finalists"] == ["gcn", "hoga", "hoga-short", "mlp"]
    assert re.search(r"a run failed: gcn(?s:.*)and mlp, the best", capsys.readouterr().out)


def test_it_replaces_no_file_of_the_users():
    write_ring(ring_nodes())
    Path("out/configs").mkdir(parents=True)
    Path("out/configs/gcn.yaml").write_text("mine")
    with pytest.raises(SystemExit, match=r"gcn\.yaml exists"):
        command(f"compare tables {QUICK}")
    assert Path("out/configs/gcn.yaml").read_text() == "mine"
