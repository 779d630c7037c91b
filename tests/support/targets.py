"""Every back end, on every device that it serves."""

import os
from typing import NamedTuple

import pytest
import torch

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


class Target(NamedTuple):
    backend: str
    device: str


TARGETS = [
    pytest.param(Target("cpu", "cpu"), id="cpu"),
    pytest.param(Target("portable", "cpu"), id="portable"),
    pytest.param(Target("portable", "cuda"), id="cuda", marks=needs_gpu),
    pytest.param(Target("triton", "cuda"), id="triton", marks=needs_gpu),
]
if INTERPRETED:
    TARGETS = [pytest.param(Target("triton", "cpu"), id="interpreter")]
