import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import raw_files


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """A folder whose name the shell and sbatch would both misread."""
    folder = tmp_path / "it's 100%j $HOME"
    raw_files.lrgb(folder / "datasets", "voc")
    monkeypatch.chdir(folder)


@pytest.fixture
def run_lrgb():
    def run(*arguments):
        script = Path(__file__).parents[2] / "run_lrgb.sh"
        return subprocess.run(
            [script, *arguments],
            env=os.environ | {"PYTHON": sys.executable},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=400,
        )

    return run
