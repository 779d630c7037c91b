"""`graphgps-ext report`, on folders written by hand as a host would write them, and by `train`."""

import io
import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.image import imread
from support.commands import command, rows

from graphgps_ext.cli import main
from graphgps_ext.report.statistics import paired_test
from graphgps_ext.results.folders import RunFolder

pytestmark = pytest.mark.usefixtures("workplace")


def host_run(name, run, val, test, metric="ap", **config):
    """Of three epochs, if `val` and `test` have that many scores."""
    folder = Path("results", name)
    for split, scores in {"train": val, "val": val, "test": test}.items():
        (folder / str(run) / split).mkdir(parents=True)
        facts = {"time_epoch": 2.0, "params": 1234}
        lines = [{"epoch": n, "loss": 3 - n, metric: s} | facts for n, s in enumerate(scores)]
        text = "".join(json.dumps(line) + "\n" for line in lines)
        (folder / str(run) / split / "stats.json").write_text(text)
    settings = {"metric_best": metric, "dataset": {"name": "toy"}, "optim": {"max_epoch": 3}}
    (folder / "config.yaml").write_text(yaml.safe_dump(settings | config))
    return folder / str(run)


@pytest.fixture
def table(capsys):
    def read(arguments="results"):
        capsys.readouterr()
        command(f"report {arguments} --format csv")
        text = io.StringIO(capsys.readouterr().out)
        return pd.read_csv(text, index_col="model", dtype={"unfinished": str})

    return read


def test_validation_chooses_the_epoch_and_unfinished_runs_stay_out(table):
    host_run("a", 0, [0.1, 0.9, 0.5], [0.9, 0.6, 0.8])
    host_run("a", 1, [float("nan"), 0.2, 0.7], [0.1, 0.9, 0.4])
    host_run("a", 2, [1.0, 1.0], [1.0, 1.0])
    with (host_run("a", 3, [1.0] * 3, [1.0] * 2) / "test/stats.json").open("a") as torn:
        torn.write('{"epoch": 2, "lo')
    host_run("b", 0, [1.0], [1.0])
    a, b = table().itertuples()
    assert (a.runs, a.val, a.test, a.test_std, a.unfinished) == (2, 0.8, 0.5, 0.1, "2 3")
    assert (a.parameters, a.epoch_seconds) == (1234, 2)
    assert (b.runs, b.unfinished) == (0, "0") and np.isnan(b.test)
    assert list(table("results/a --runs --percent").test.fillna(-1)) == [60, 40, -1, -1]
    assert table("results/a --metric loss").test["a"] == 1.5


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_a_file_that_a_finished_run_has_lost_is_named(split):
    run = RunFolder(host_run("a", 0, [0.1, 0.9, 0.5], [0.9, 0.6, 0.8]))
    run.finish(metric_best="ap", best_epoch=1)
    run.stats_file(split).unlink()
    with pytest.raises(SystemExit, match=f"a/0/{split}/stats.json has no row"):
        main(["report", "results"])


def test_a_low_error_is_best(table):
    host_run("a", 0, [0.3, 0.1, 0.2], [1, 2, 3], "mae", metric_agg="argmin")
    host_run("b", 0, [0.3, 0.4, 0.5], [4, 5, 6], "mae", metric_agg="argmin")
    assert list(table().test) == [2, 4] and table().against["b"] == "a"


def test_models_are_compared_in_pairs_and_only_on_the_same_task(table):
    for seed in range(7):
        host_run("good", seed, [0.9] * 3, [seed / 10 + (seed + 1) / 100] * 3)
        host_run("poor", seed + 1, [0.8] * 3, [(seed + 1) / 10] * 3)
        host_run("other", seed, [1.0] * 3, [1.0] * 3, dataset={"name": "another"})
    poor = table().loc["poor"]
    assert (poor.against, poor.pairs, poor.p) == ("good", 6, 2 / 2**6)
    assert table().against.count() == 1
    assert table("results --against poor").against["good"] == "poor"


def test_own_files_of_one_name_in_two_folders_are_two_tasks(table):
    for name, folder in {"a": "/one", "b": "/one", "c": "/two"}.items():
        data = {"format": "files", "dir": folder, "name": "graph.pt"}
        host_run(name, 0, [0.5] * 3, [0.5] * 3, dataset=data)
    assert table().against.dropna().to_dict() == {"b": "a"}


def test_linked_folders_are_followed(table):
    host_run("a", 0, [0.5] * 3, [0.5] * 3)
    Path("chosen").mkdir()
    Path("chosen/a").symlink_to("../results/a")
    assert list(table("chosen").index) == ["a"]


def test_the_reference_needs_a_finished_run(table):
    host_run("a", 0, [0.5], [0.5])
    with pytest.raises(SystemExit, match="a has no finished run"):
        table("results --against a")


@pytest.mark.parametrize("seed", range(3))
def test_p_is_the_share_of_sign_flips_that_are_as_extreme(seed):
    differences = np.random.default_rng(seed).normal(0.5, 1, 8)
    ranks = np.abs(differences).argsort().argsort() + 1
    flips = np.array(list(itertools.product((-1, 1), repeat=8))) @ ranks
    share = (np.abs(flips) >= abs(np.sign(differences) @ ranks)).mean()
    ours, zeros = dict(enumerate(differences)), dict.fromkeys(range(8), 0)
    assert paired_test(ours, zeros) == (pytest.approx(share), 8)
    assert paired_test(ours, ours) == (1, 8)


def test_results_of_train_agree_with_their_aggregate(table):
    command("train --cfg demo/chains-GAT --repeat 3 optim.max_epoch 4")
    Path("results/chains-GAT/2/run.json").unlink()
    command("train --cfg demo/chains-GAT optim.max_epoch 4")
    (best,), (row,) = rows("results/chains-GAT/agg/test/best.json"), table().itertuples()
    expected = best["accuracy"], best["accuracy_std"], best["params"]
    assert (row.test, row.test_std, row.parameters) == pytest.approx(expected, abs=1e-5)
    assert row.unfinished == "2"


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("terminal", "=a_b|$c^$"),
        ("markdown", r"| =a\_b\|\$c^\$ "),
        ("latex", r"& =a\_b\textbar{}\$c\textasciicircum{}\$ &"),
        ("csv", ",'=a_b|$c^$,"),
    ],
)
def test_a_name_stays_text(capsys, style, expected):
    host_run("=a_b|$c^$", 0, [0.5] * 3, [0.25] * 3)
    main(["report", "results", "--format", style])
    assert expected in capsys.readouterr().out


def test_equal_names_in_different_folders_are_told_apart(table):
    host_run("old/a", 0, [0.5] * 3, [0.1] * 3)
    host_run("new/a", 0, [0.5] * 3, [0.2] * 3)
    assert table("results results/old").test.to_dict() == {"new/a": 0.2, "old/a": 0.1}


def test_curves_are_drawn_and_replace_no_picture_unasked():
    host_run("$a^$", 0, [0.1, 0.2, 0.3], [0.1] * 3)
    command("report results --curves curves.png")
    assert imread("curves.png").std() > 0.02
    with pytest.raises(SystemExit, match="--overwrite"):
        command("report results --curves curves.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "is no folder"),
        ("results/model/0", "Name its experiment, results/model"),
        ("results/model/0/val", "holds no results"),
        ("results --metric los", "Did you mean 'loss'"),
        ("results --against modle", "Did you mean 'model'"),
        ("results --curves curves.doc", "must end in"),
    ],
)
def test_mistakes_get_a_message(arguments, message):
    host_run("model", 0, [0.5] * 3, [0.5] * 3)
    with pytest.raises(SystemExit, match=message):
        command(f"report {arguments}")


def test_runs_that_share_their_files_are_told_apart_by_the_log(table):
    log = ""
    for place, (layer, seed) in enumerate([("gcn", 0), ("gcn", 1), ("als", 0)]):
        for split in "train", "val", "test":
            (folder := Path("results", split)).mkdir(parents=True, exist_ok=True)
            with (folder / "stats.json").open("a") as file:
                for epoch, score in enumerate([place + 1, 0]):
                    row = {"epoch": epoch, "loss": 1, "ap": score, "params": 9, "time_epoch": 1}
                    print(json.dumps(row), file=file)
        log += f"accelerator: cpu\ngnn:\n  layer_type: {layer}\nmetric_best: ap\nseed: {seed}\n"
        log += "Num parameters: 9\nval: {'epoch': 0, 'ap': 1}\n"
    assert list(table("results --metric ap").test) == [1, 2, 3]
    Path("results/logging.log").write_text(log)
    assert table()[["runs", "test"]].values.tolist() == [[2, 1.5], [1, 3]]


@pytest.mark.parametrize("epochs", [[0, 0, 1, 1, 2, 2], [0, 1, 2, 0, 3, 1, 2, 3]])
def test_runs_that_wrote_the_same_files_side_by_side_are_refused(epochs):
    for split in "train", "val", "test":
        (folder := Path("results", split)).mkdir(parents=True)
        lines = (json.dumps({"epoch": epoch, "loss": 1, "params": 9}) for epoch in epochs)
        (folder / "stats.json").write_text("\n".join(lines) + "\n")
    with pytest.raises(SystemExit, match="cannot be told apart"):
        command("report results")


def test_networks_without_a_layer_and_variants_of_a_data_set_get_telling_names(capsys):
    settings = {"model": {"type": "SANTransformer"}, "gnn": {"layer_type": "generalconv"}}
    settings["dataset"] = {"format": "PyG-ZINC", "name": "subset"}
    host_run("san", 0, [0.5] * 3, [0.5] * 3, "mae", **settings)
    command("report results --by-dataset")
    said = capsys.readouterr().out
    assert "ZINC subset" in said and "SANTransformer" in said


def write_two_data_sets(awkward="als"):
    for data, metric, scores in ("one", "ap", (0.5, 0.75)), ("two", "mae", (0.25, 0.5)):
        for layer, score in zip(("gcn", awkward), scores):
            settings = {"dataset": {"name": data}, "gnn": {"layer_type": layer}}
            host_run(f"{data}{score}", 0, [score] * 3, [score] * 3, metric, **settings)


def test_models_in_rows_and_data_sets_in_columns(capsys):
    write_two_data_sets()
    command("report results --by-dataset --format markdown --percent")
    header, _, *lines = (
        [c.strip() for c in line.split("|")] for line in capsys.readouterr().out.splitlines()
    )
    assert (header[2], header[6]) == ("one ap ↑", "two mae ↓")
    assert lines[0][1:7] == ["gcn", "50.00 ± 0.00", "1", "1,234", "2", "**25.00 ± 0.00**"]
    assert (lines[1][2], lines[1][6]) == ("**75.00 ± 0.00**", "50.00 ± 0.00")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("layout", ["", "--by-dataset"])
def test_latex_compiles_alone_and_inside_a_paper(layout, capsys):
    write_two_data_sets(r"[\input{x}_50% α&é中")
    command(f"report results {layout} --format latex")
    Path("table.tex").write_text(capsys.readouterr().out)
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\typeout{AFTER}"
    )
    Path("paper.tex").write_text(paper + r"\end{document}")
    for name in "table", "paper":
        said = subprocess.run(["pdflatex", "-halt-on-error", name], capture_output=True, input=b"")
        assert said.returncode == 0 and (b"AFTER" in said.stdout) == (name == "paper"), said.stdout
