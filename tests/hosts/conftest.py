import os
import re
import shutil
from pathlib import Path

import pytest
from support import raw_files

CHECKOUTS = {"upstream": "GRAPHGPS_CHECKOUT", "fork": "LRGB_CHECKOUT"}


@pytest.fixture(
    params=["stand-in", *(pytest.param(name, marks=pytest.mark.host) for name in CHECKOUTS)]
)
def host(request):
    """The folder of each host: the stand-in, and real checkouts named by the environment."""
    if request.param == "stand-in":
        return Path(__file__).parent / "standin"
    variable = CHECKOUTS[request.param]
    if not os.environ.get(variable):
        pytest.skip(f"needs a checkout, named by {variable}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture
def tiny(tmp_path):
    """Arguments that train on small generated superpixel graphs."""
    raw_files.superpixels(tmp_path / "data")
    return ["--cfg", Path(__file__).parent / "tiny.yaml", "dataset.dir", tmp_path / "data"]


@pytest.fixture
def flat_fork(tmp_path):
    """The stand-in, changed to write straight into out_dir and to store no config, as GNNPlus."""
    shutil.copytree(Path(__file__).parent / "standin", fork := tmp_path / "fork")
    script = (fork / "main.py").read_text()
    script = script.replace(", Path(arguments.cfg_file).stem, str(cfg.seed)", "")
    (fork / "main.py").write_text(re.sub(r".*config\.yaml.*\n", "", script))
    return fork
