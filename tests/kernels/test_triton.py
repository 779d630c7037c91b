"""The Triton back end, as far as it can be tested without a GPU."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from support.targets import INTERPRETED

pytest.importorskip("triton")
pytestmark = pytest.mark.skipif(INTERPRETED, reason="starts the interpreter itself")
HERE = Path(__file__).parent
ARCHITECTURES = 75, 80, 90
# A training step uses these in two forms, and all other kernels in one.
TWO_FORMS = "product", "step_gradients", "score_gradients"
ONE_FORM = (
    *("scores", "softmax", "softmax_gradient", "message_sums", "message_gradients"),
    *("solve_small", "judge"),
)


@pytest.mark.slow
def test_the_interpreter_passes_the_contract():
    """Triton must know of the interpreter when it is imported, so this needs a process."""
    command = [sys.executable, "-m", "pytest", "-q", HERE / "test_contract.py"]
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout[-5000:]


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_kernels_compile_once_for_all_batch_sizes_and_keep_to_their_registers(architecture):
    command = [sys.executable, HERE.parent / "support/compiling.py", str(architecture)]
    kernels = list(map(json.loads, subprocess.check_output(command, text=True).splitlines()))
    assert Counter(k["name"] for k in kernels) == Counter([*ONE_FORM, *TWO_FORMS * 2])
    assert max(kernel["spilled"] for kernel in kernels) <= 64


class Kernel:
    """Fails to load a given number of times."""

    def __init__(self, failures):
        self.failures, self.runs = failures, 0

    def __getitem__(self, grid):
        return self.run

    def run(self, *_):
        self.failures -= 1
        if self.failures >= 0:
            raise OSError("Stale file handle")
        self.runs += 1


def test_a_launch_outlasts_a_race_for_the_compile_cache_and_refuses_too_large_a_grid():
    from graphgps_ext.kernels.triton.launch import launch

    kernel = Kernel(failures=2)
    launch(kernel, (1,), torch.ones(1))
    assert kernel.runs == 1
    with pytest.raises(OSError, match="Stale"):
        launch(Kernel(failures=3), (1,), torch.ones(1))
    with pytest.raises(ValueError, match="65,535"):
        launch(kernel, (1, 65_536), torch.ones(1))
