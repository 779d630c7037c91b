"""From a fork's config to a table, a search and a picture, all in that fork."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.commands import rows
from support.isolated import run_command
from support.versions import needs_train

pytestmark = [pytest.mark.slow, needs_train]


def succeed(tmp_path, *words):
    outcome = run_command(words, tmp_path)
    assert outcome.code == 0, outcome.output
    return outcome.output


def test_layers_at_one_size_end_in_a_table_and_are_drawn(flat_fork, tiny, tmp_path):
    line = "--layers", "own,alsplus", "--seeds", 0, "optim.max_epoch", 2, "gnn.dim_inner", 64
    for starts in 2, 0:
        said = succeed(tmp_path, "lrgb", "--host", flat_fork, *tiny, *line)
        assert said.count("start  ") == starts
    folders = [tmp_path / "results" / name / "0" for name in ("tiny", "tiny-alsplus")]
    own, ours = (rows(folder / "train/stats.json")[0]["params"] for folder in folders)
    assert 0.93 * own < ours <= own
    table = (tmp_path / "results/tiny-table.tex").read_text()
    assert re.search(rf"(?s)gineconv & .*{own:,}.*alsplus & .*{ours:,}", table)

    runs = [word for folder in folders for word in ("--run", folder)]
    said = succeed(tmp_path, "reach", "--host", flat_fork, *runs, "--nodes", 4)
    assert len(re.findall(r"after epoch 1: .* distance of [\d.]+", said)) == 2
    assert (tmp_path / "reach.png").exists()


def test_a_search_ends_in_a_config_that_the_fork_runs(host, tiny, tmp_path):
    pytest.importorskip("optuna")
    line = ["--trials", "2", "gnn.layer_type", "alsplus", "optim.max_epoch", "2"]
    succeed(tmp_path, "tune", "--host", host, *tiny, *line)
    trials = pd.read_csv(tmp_path / "results/tiny-study/trials.csv")
    assert list(trials.state) == ["complete"] * 2 and trials.val.nunique() == 2
    succeed(tmp_path, "host", host, "--cfg", Path("results/tiny-study/tiny-tuned.yaml"))
    again = max(row["f1"] for row in rows(tmp_path / "results/tiny-tuned/0/val/stats.json"))
    assert again == pytest.approx(trials.val.max(), abs=1e-5)
    assert "trial" not in succeed(tmp_path, "report", "results")


def test_a_fork_with_its_own_folders_and_early_stopping(tiny, tmp_path):
    pytest.importorskip("optuna")
    shutil.copytree(Path(__file__).parent / "standin", fork := tmp_path / "fork")
    script = (fork / "main.py").read_text().replace("Path(arguments.cfg_file).stem,", "'today',")
    (fork / "main.py").write_text(script.replace("range(cfg.optim.max_epoch)", "range(1)"))
    succeed(tmp_path, "lrgb", "--host", fork, *tiny, "--seeds", 0)
    assert len(rows(tmp_path / "results/tiny/0/val/stats.json")) == 1
    succeed(tmp_path, "tune", "--host", fork, *tiny, "--trials", 1)
    assert list(pd.read_csv(tmp_path / "results/tiny-study/trials.csv").state) == ["complete"]
