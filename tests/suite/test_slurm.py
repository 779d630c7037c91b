"""`run_lrgb.sh --slurm` on a real SLURM."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from support import cluster, raw_files
from support.cluster import ask
from support.commands import command, outcome_of, rows, wait_until

from graphgps_ext.cli import main

SMALL = "gnn.layers_mp 1 gt.layers 1 accelerator cpu num_threads 1 train.batch_size 3"
ONE_RUN = f"lrgb --slurm --only run --cfg lrgb/vocsuperpixels-ALS --seeds 0 {SMALL}"
TRAIN = f"{shlex.quote(sys.executable)} -m graphgps_ext train --cfg lrgb/vocsuperpixels-ALS {SMALL}"
pytestmark = [pytest.mark.slow, pytest.mark.slurm]
RUN = Path("results/vocsuperpixels-ALS/0")


@pytest.fixture(scope="module", autouse=True)
def slurm():
    if not cluster.INSTALLED:
        pytest.skip("needs slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        with cluster.running(Path(folder)):
            yield


def logs():
    return "".join(path.read_text() for path in sorted(Path("results/slurm").iterdir()))


def signal_once_it_trains(attempt, *options):
    def has_begun():
        assert ask("squeue", "-h"), logs()
        return (RUN / "attempts.json").exists() and len(rows(RUN / "attempts.json")) == attempt

    wait_until(has_begun)
    ask("scancel", *options, rows(RUN / "attempts.json")[-1]["slurm_job"])


def wait_for_an_empty_queue():
    wait_until(lambda: not ask("squeue", "-h"))


def test_an_array_finishes_and_aggregates(run_lrgb):
    line = f"--datasets vocsuperpixels --models ALS,GPS-HoGA --seeds 0,1 {SMALL} optim.max_epoch 2"
    result = run_lrgb(*line.split(), "--slurm", "--wait", "--time", "10", "--partition", "main")
    assert result.returncode == 0, result.stdout + logs()
    for model in "ALS", "GPS-HoGA":
        folder = Path(f"results/vocsuperpixels-{model}")
        scores = [rows(folder / f"{seed}/val/stats.json")[-1]["loss"] for seed in (0, 1)]
        mean = rows(folder / "agg/val/stats.json")[-1]["loss"]
        assert mean == pytest.approx(sum(scores) / 2, abs=1e-5)
    (log,) = Path("results/slurm").glob("aggregate-*.log")
    assert log.read_text().count("over 2 runs") == 2 and logs().count("is ready") == 2


def test_a_signalled_job_requeues_itself_and_ends_as_a_calm_one():
    command(f"train --cfg lrgb/vocsuperpixels-ALS {SMALL} optim.max_epoch 60 out_dir calm")
    command(f"{ONE_RUN} optim.max_epoch 60 num_workers 1")
    signal_once_it_trains(1, "--signal=USR1")
    wait_for_an_empty_queue()
    assert "Requeuing job" in logs() and "resuming at" in logs()
    assert outcome_of(RUN) == outcome_of(Path("calm", *RUN.parts[1:]))


def test_two_tasks_share_a_run_and_requeuing_is_bounded():
    command(f"{ONE_RUN} optim.max_epoch 100000 --ntasks-per-node=2 --max-requeues 1 --time 4")
    for attempt in 1, 2:
        signal_once_it_trains(attempt, "--signal=TERM")
    wait_for_an_empty_queue()
    assert [attempt["processes"] for attempt in rows(RUN / "attempts.json")] == [2, 2]
    assert logs().count("Requeuing job") == 1 and "the limit is 1" in logs()
    assert "Traceback" not in logs()


def test_a_cancelled_job_saves_and_stays_cancelled():
    command(f"{ONE_RUN} optim.max_epoch 100000")
    signal_once_it_trains(1)
    wait_for_an_empty_queue()
    assert (RUN / "ckpt/latest.ckpt").exists() and "Requeuing" not in logs()


def test_a_refused_array_leaves_nothing_in_the_queue():
    with pytest.raises(SystemExit, match="sbatch refused the job to run"):
        command("lrgb --slurm --gpus 1 --begin=now+600")
    assert not ask("squeue", "-h")


def test_waiting_fails_if_the_last_job_is_cancelled_before_it_begins():
    def cancel():
        wait_until(lambda: len(ask("squeue", "-h").splitlines()) == 3)
        ask("scancel", "--me")

    threading.Thread(target=cancel).start()
    with pytest.raises(SystemExit, match="was cancelled"):
        command("lrgb --slurm --wait --begin=now+600")


def test_a_run_has_all_the_cpus_of_an_exclusive_job():
    command(f"{ONE_RUN} optim.max_epoch 1 --exclusive")
    wait_for_an_empty_queue()
    assert rows(RUN / "attempts.json")[0]["hardware"]["cores"] >= 2


def test_a_command_typed_in_a_shell_of_srun_is_one_process():
    # Only the first of the two tasks has the terminal.
    line = f'[ "$SLURM_PROCID" != 0 ] || {{ {TRAIN} optim.max_epoch 1; exit; }}'
    terminal, own_end = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), own_end)
    subprocess.run(["srun", "-n", "2", "--pty", "sh", "-c", f"{line}; :"], timeout=90, **streams)
    os.close(terminal), os.close(own_end)
    assert [attempt["processes"] for attempt in rows(RUN / "attempts.json")] == [1]


def test_a_sigterm_with_hours_left_does_not_requeue():
    script = f"exec >results/slurm/log; {TRAIN} optim.max_epoch 100000 &"
    script += "echo $! >pid; wait $!; echo ended with $?"
    Path("results/slurm").mkdir(parents=True)
    ask("sbatch", "--requeue", "--time=5:00:00", "--output=/dev/null", "--wrap", script)
    wait_until((RUN / "attempts.json").exists)
    os.kill(int(Path("pid").read_text()), signal.SIGTERM)
    wait_for_an_empty_queue()
    assert (RUN / "ckpt/latest.ckpt").exists() and "not requeued.\nended with 143" in logs()


def test_a_warned_host_stops_and_is_requeued():
    hosts = Path(__file__).parents[1] / "hosts"
    raw_files.superpixels(Path("datasets"))
    line = "lrgb --slurm --only run --seeds 0 --max-requeues 1 optim.max_epoch 100000"
    main([*line.split(), "--host", str(hosts / "standin"), "--cfg", str(hosts / "tiny.yaml")])
    wait_until(Path("results/tiny/0/val/stats.json").exists)
    ask("scancel", "--signal=USR1", rows("results/tiny/0/attempts.json")[0]["slurm_job"])
    wait_until(lambda: "Requeuing job" in logs(), seconds=20)
    ask("scancel", "--me")
    wait_for_an_empty_queue()
    assert "Traceback" not in logs()
