"""Fitting a width, on a network whose heads allow only every tenth one."""

import pytest
from torch.nn import Linear

from graphgps_ext.graphgym.budget import fit_width


@pytest.mark.parametrize(
    ("budget", "own", "width"), [(3500, 0, 50), (0, 3500, 60), (0, 2900, 50), (0, 2550, 50)]
)
def test_a_limit_is_never_passed_and_another_layers_size_only_to_come_nearer(
    config, budget, own, width
):
    def build():
        if config.gnn.layer_type == "theirs":
            return Linear(own, 1, bias=False)
        assert config.gnn.dim_inner % 10 == 0
        return Linear(config.gnn.dim_inner, config.gnn.dim_inner, bias=False)

    assert fit_width(build, budget, "theirs").startswith(f"Width {width} gives {width**2:,} ")
    assert config.gnn.dim_inner == width
