"""The wheel, as it is built from the sources and used outside the checkout."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_it_has_every_file_and_runs_the_demo(workplace):
    pytest.importorskip("build")
    for name in "graphgps_ext", "configs":
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, "source")
    build = sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", "source"
    subprocess.run(build, check=True, capture_output=True)
    wheel = zipfile.ZipFile(*Path().glob("*.whl"))
    wanted = {str(path.relative_to(ROOT)) for path in ROOT.glob("graphgps_ext/**/*.py")}
    wanted |= {f"graphgps_ext/{path.relative_to(ROOT)}" for path in ROOT.glob("configs/*/*.yaml")}
    assert wanted | {"graphgps_ext/comparison/page.html"} <= set(wheel.namelist())

    wheel.extractall("installed")
    where = sys.executable, "-c", "import graphgps_ext; print(graphgps_ext.__file__)"
    assert "installed" in subprocess.check_output(where, cwd="installed", text=True)
    demo = sys.executable, "-m", "graphgps_ext", "demo"
    ended = subprocess.run(demo, cwd="installed", capture_output=True, text=True, check=True)
    als, gat = map(float, re.findall(r"([\d.]+)%\n", ended.stdout))
    assert als > 95 and gat < 40 and not ended.stderr
