"""`model.max_parameters` in our own pipeline."""

import pytest
from support.commands import command, rows

import graphgps_ext
from graphgps_ext.common.config_files import find_config
from graphgps_ext.pipeline import build, count_parameters, resolve
from graphgps_ext.runner.starting import run_data

pytestmark = pytest.mark.usefixtures("workplace")
RINGS = "demo/rings-GPS-ALS"


def config_with(overrides):
    return run_data(resolve(find_config(RINGS), overrides.split())).config


@pytest.mark.parametrize(
    ("overrides", "step"),
    [
        ("", 4),
        ("gnn.als.heads 3", 12),
        ("model.type custom_gnn gt.layer_type None+None gnn.layer_type alsplus", 1),
    ],
)
def test_the_width_is_the_widest_that_fits(overrides, step):
    config = config_with(f"model.max_parameters 30000 {overrides}")
    width = config.gnn.dim_inner
    wider = config | {"gnn.dim_inner": width + step, "gt.dim_hidden": width + step}
    assert width % step == 0
    assert count_parameters(build(config)) <= 30_000 < count_parameters(build(wider))


def test_a_budget_that_nothing_fits():
    with pytest.raises(ValueError, match="Even at the width 20 this network has"):
        config_with("model.max_parameters 100")


def test_a_run_with_a_budget_is_reopened_and_fine_tuned(capsys):
    line = f"train --cfg {RINGS} optim.max_epoch 1"
    command(f"{line} model.max_parameters 12000")
    width = graphgps_ext.load("results/rings-GPS-ALS/0").settings["gnn.dim_inner"]
    assert f"Width {width} gives" in capsys.readouterr().out and width < 32
    command(f"{line} name_tag tuned pretrained.dir results/rings-GPS-ALS")
    counts = {
        rows(f"results/rings-GPS-ALS{t}/0/train/stats.json")[0]["params"] for t in ("", "-tuned")
    }
    assert len(counts) == 1
