import socket
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, settings
from torch_geometric.graphgym.config import cfg, set_cfg

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


class Target(NamedTuple):
    backend: str
    device: str


@pytest.fixture(
    params=[
        pytest.param(Target("cpu", "cpu"), id="cpu"),
        pytest.param(Target("portable", "cpu"), id="portable"),
        pytest.param(Target("portable", "cuda"), id="cuda", marks=needs_gpu),
    ]
)
def target(request):
    """Every back end, on every device that it serves."""
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may start a download."""

    def refuse(*_, **__):
        raise OSError("no network in tests")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture
def config():
    """GraphGym's global config, at its defaults."""
    cfg.clear()
    set_cfg(cfg)
    return cfg
