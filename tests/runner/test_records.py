"""What a run says about itself."""

from pathlib import Path

import pytest
import torch
import yaml
from support.commands import command, rows

from graphgps_ext import ConvergenceWarning

LINE = "train --cfg demo/chains-ALS optim.max_epoch 3 accelerator cpu"
RUN = Path("results/chains-ALS/0")


def test_config_versions_hardware_and_back_end():
    command(f"{LINE} gnn.als.backend portable --repeat 2")
    assert yaml.safe_load(Path("results/chains-ALS/1/config.yaml").read_text())["seed"] == 1
    (attempt,) = rows(RUN / "attempts.json")
    assert attempt["backends"] == ["portable"] and attempt["processes"] == 1
    assert torch.__version__.startswith(attempt["versions"]["torch"])
    assert attempt["hardware"]["cpu"] and attempt["hardware"]["cores"] >= 1


def test_the_recorded_config_repeats_the_run():
    command(f"{LINE} seed 3")
    command("train --cfg results/chains-ALS/3/config.yaml")
    assert rows("results/config/3/run.json") == rows("results/chains-ALS/3/run.json")


def test_solver_steps_and_the_range_of_alpha():
    command(f"{LINE} gnn.als.alpha 0 train.enable_ckpt True")
    (facts,) = rows(RUN / "run.json")
    assert 1 < facts["solver_steps"] < facts["solver_steps_max"]
    assert facts["solver_unconverged"] == 0
    weights = torch.load(RUN / "ckpt/best.ckpt")["state_dict"]
    (logit,) = (value for key, value in weights.items() if key.endswith("alpha_logit"))
    expected = [float(end) for end in (0.01 + 0.98 * logit.sigmoid()).aminmax()]
    assert [facts["alpha_min"], facts["alpha_max"]] == pytest.approx(expected, abs=1e-5)


def test_every_unconverged_solve_counts_once():
    with pytest.warns(ConvergenceWarning) as warned:
        command(f"{LINE} gnn.als.max_iter 2")
    (facts,) = rows(RUN / "run.json")
    assert facts["solver_unconverged"] == sum(w.category is ConvergenceWarning for w in warned) == 9
    assert "alpha_min" not in facts
