"""The Triton back end, as far as it can be tested without a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.targets import INTERPRETED

pytest.importorskip("triton")
pytestmark = pytest.mark.skipif(INTERPRETED, reason="starts the interpreter itself")
HERE = Path(__file__).parent


def test_the_interpreter_passes_the_contract():
    """Triton must know of the interpreter when it is imported, so this needs a process."""
    command = [sys.executable, "-m", "pytest", "-q", HERE / "test_contract.py"]
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout[-5000:]


def test_every_kernel_compiles_for_ampere_and_hopper():
    command = [sys.executable, HERE.parent / "support/compiling.py", "80", "90"]
    lines = subprocess.check_output(command, text=True).splitlines()
    names = "product", "scores", "score_gradients", "softmax", "softmax_gradient", "solve_tiles"
    assert set(lines) == {f"{name} sm_{arch}" for name in names for arch in (80, 90)}
