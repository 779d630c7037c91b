"""Systems and file systems that differ from the one that the tests run on."""

import errno
import threading
from importlib.metadata import PackageNotFoundError

import pytest
from support.commands import command, wait_until
from support.isolated import run_python

from graphgps_ext.common import compat
from graphgps_ext.errors import InputError
from graphgps_ext.machine import locking
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import lock_experiment, locked


@pytest.mark.slow
def test_no_posix_name_is_needed(tmp_path):
    script = """
import importlib, os, pkgutil, signal
del signal.SIGUSR1, signal.SIGKILL, signal.SIGHUP, os.sched_getaffinity
import graphgps_ext
for module in pkgutil.walk_packages(graphgps_ext.__path__, "graphgps_ext."):
    if not any(part in module.name for part in (".triton", ".power_flow", "__main__")):
        importlib.import_module(module.name)
from graphgps_ext.cli import main
main("train --cfg demo/chains-ALS optim.max_epoch 1".split())
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
"""
    outcome = run_python(script, [], tmp_path)
    assert outcome.code == 0 and "test accuracy" in outcome.output, outcome.output


def test_a_marker_that_a_killed_job_left_without_flock(tmp_path, monkeypatch, capsys):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "no flock here")

    monkeypatch.setattr("fcntl.flock", unsupported)
    monkeypatch.setattr(locking, "PATIENCE", 0)
    folder, markers = ExperimentFolder(tmp_path), tmp_path / ".locks"
    markers.mkdir()
    for name in "0", "all":
        (markers / name).write_text("1234\nanother-node\n")
    with pytest.raises(InputError, match=r"\.locks/0 on a file system without flock: delete it"):
        locked(folder, "0").__enter__()

    def delete_when_told():
        wait_until(lambda: ".locks/all on a file system without" in capsys.readouterr().err, 20)
        (markers / "all").unlink()

    threading.Thread(target=delete_when_told).start()
    with lock_experiment(folder):
        assert "another-node" not in (markers / "all").read_text()


@pytest.mark.parametrize(("given", "threads"), [("", 3), ("num_threads 2", 2)])
def test_omp_num_threads_is_the_default(lent_config, monkeypatch, given, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert lent_config(given).num_threads == threads


@pytest.mark.parametrize(("policy", "spins"), [(None, "2000"), ("ACTIVE", None)])
def test_idle_threads_soon_give_way_unless_told_otherwise(monkeypatch, policy, spins):
    environment = {"OMP_WAIT_POLICY": policy} if policy else {}
    monkeypatch.setattr("os.environ", environment)
    with pytest.raises(SystemExit):
        command("--version")
    assert environment.get("GOMP_SPINCOUNT") == spins


def test_libraries_are_told_by_version_under_any_of_their_names(monkeypatch):
    def version(name):
        if name not in installed:
            raise PackageNotFoundError(name)
        return installed[name]

    installed = {"pytorch-triton-rocm": "3.10.0+git1", "torch": "1.13.1+cu117"}
    monkeypatch.setattr(compat, "version", version)
    assert compat.has("triton", "3.6") and not compat.has("torchmetrics", "0")
    with pytest.raises(SystemExit, match=r"`train` needs torch>=2\.0 and torch-geometric"):
        command("train --cfg demo/chains-ALS")
