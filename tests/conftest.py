import os
import socket
from contextlib import ExitStack

import pytest
import torch
from hypothesis import HealthCheck, settings
from support.targets import INTERPRETED, TARGETS
from torch_geometric.graphgym.config import cfg, set_cfg

from graphgps_ext.common.compat import has
from graphgps_ext.kernels import deferred
from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.resolving import read_config

# These import what older libraries lack.
collect_ignore = [] if has("torch", "2.2") else ["nn/test_higher_derivatives.py"]
collect_ignore += [] if has("torch-geometric", "2.3") else ["nn/test_as_pyg_layer.py"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=4 if INTERPRETED else 30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# For workers and child processes: a thread that spins would take the core of another's test.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
if "PYTEST_XDIST_WORKER" in os.environ:  # The other workers have the other cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """The longest files go first, or one worker would run them while the others stand idle."""
    items.sort(
        key=lambda item: item.path.name not in ("test_slurm.py", "test_triton.py", "test_trial.py")
    )


@pytest.fixture(params=TARGETS)
def target(request):
    """Every back end, on every device that it serves."""
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def verdicts():
    """One that arrives late still belongs to its own test."""
    yield
    deferred.flush()


@pytest.fixture(autouse=True, scope="session")
def poison():
    """In the interpreter, new memory holds NaN or the largest integer, and shows if it is read."""
    torch.use_deterministic_algorithms(INTERPRETED)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may start a download."""

    def refuse(*_, **__):
        raise OSError("no network in tests")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def config():
    """GraphGym's global config, at its defaults."""
    cfg.clear()
    set_cfg(cfg)
    return cfg


@pytest.fixture
def lent_config():
    """Make the config of our commands with some overrides, and lend it until the test ends."""
    with ExitStack() as stack:

        def make(overrides=""):
            stack.close()
            config = read_config({"accelerator": "cpu"}, overrides.split())
            stack.enter_context(lent(config))
            return config

        yield make
