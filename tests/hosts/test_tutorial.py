"""The tutorial's blocks, in their order and as they are printed, but with less training."""

import re
import shlex
from pathlib import Path

import pytest
from support.isolated import run_command

from graphgps_ext.cli import main

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")
SHORTENED = (
    PAGE.replace("--minutes 4", "--seeds 2 --jobs 1 --set optim.max_epoch 1 gnn.layers_mp 1")
    .replace("minutes=4", 'seeds=2, jobs=1, settings={"optim.max_epoch": 1, "gnn.layers_mp": 1}')
    .replace("max_epoch 150", "max_epoch 2")
)
BLOCKS = re.findall(r"(?s)```(sh|python)\n(.*?)```", SHORTENED)
LINES = [line for kind, block in BLOCKS if kind == "sh" for line in block.splitlines()]


@pytest.mark.slow
def test_from_the_example_to_predictions(workplace, capsys):
    pytest.importorskip("pandapower")
    namespace = {}
    for kind, block in BLOCKS:
        if kind == "python":
            exec(block, namespace)
        for words in map(shlex.split, block.splitlines() if kind == "sh" else ()):
            if words[0] == "graphgps-ext" and words[1] not in ("host", "configs"):
                main(words[1:])
    assert re.search(r"Using the .*\nWrote 1,180 predictions", capsys.readouterr().out)
    assert Path("results/grid-compare/comparison.html").exists()
    assert len(namespace["angles"]) == 1180 and namespace["run"].metric == "mae"


@pytest.mark.host
@pytest.mark.parametrize("host", ["upstream"], indirect=True)
def test_the_config_line_in_a_fork(host, tmp_path):
    (tmp_path / "GraphGPS").symlink_to(host)
    printing, training = (
        shlex.split(line)[1:] for line in LINES if re.match("graphgps-ext (configs|host)", line)
    )
    (tmp_path / printing[-1]).write_text(run_command(printing[:-2], tmp_path).output)
    outcome = run_command(training, tmp_path)
    assert outcome.code == 0, outcome.output
    assert list(tmp_path.glob("results/distance/0/val/stats.json"))
