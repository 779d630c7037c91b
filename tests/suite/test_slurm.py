"""`run_lrgb.sh --slurm` on a real SLURM."""

import tempfile
from pathlib import Path

import pytest
from support import cluster
from support.cluster import ask
from support.commands import command, outcome_of, rows, wait_until

SMALL = "gnn.layers_mp 1 gt.layers 1 accelerator cpu num_threads 1 train.batch_size 3"
ONE_RUN = f"lrgb --slurm --only run --cfg lrgb/vocsuperpixels-ALS --seeds 0 {SMALL}"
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_signalled_job_requeues_itself_and_ends_as_a_calm_one():
    command(f"train --cfg lrgb/vocsuperpixels-ALS {SMALL} optim.max_epoch 60 out_dir calm")
    command(f"{ONE_RUN} optim.max_epoch 60 num_workers 1")
    signal_once_it_trains(1, "--signal=USR1")
    wait_for_an_empty_queue()
    assert "Requeuing job" in logs() and "resuming at" in logs()
    assert outcome_of(RUN) == outcome_of(Path("calm", *RUN.parts[1:]))


@pytest.mark.slow
def test_two_tasks_share_a_run_and_requeuing_is_bounded():
    command(f"{ONE_RUN} optim.max_epoch 100000 --ntasks-per-node=2 --max-requeues 1")
    for attempt in 1, 2:
        signal_once_it_trains(attempt, "--signal=TERM")
    wait_for_an_empty_queue()
    assert [attempt["processes"] for attempt in rows(RUN / "attempts.json")] == [2, 2]
    assert logs().count("Requeuing job") == 1 and "the limit is 1" in logs()
    assert "Traceback" not in logs()


@pytest.mark.slow
def test_a_cancelled_job_saves_and_stays_cancelled():
    command(f"{ONE_RUN} optim.max_epoch 100000")
    signal_once_it_trains(1)
    wait_for_an_empty_queue()
    assert (RUN / "ckpt/latest.ckpt").exists() and "Requeuing" not in logs()


@pytest.mark.slow
def test_a_refused_array_leaves_nothing_in_the_queue():
    with pytest.raises(SystemExit, match="sbatch refused the job to run"):
        command("lrgb --slurm --gpus 1 --begin=now+600")
    assert not ask("squeue", "-h")
