"""`run_lrgb.sh` on one machine, and the plans that it prints."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import command, rows

from graphgps_ext.cli import main
from graphgps_ext.common.config import Config
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.execution import subprocesses
from graphgps_ext.runner.execution.hosted import DEFAULTS, RowWatcher, mark_finished

SMALL = "gnn.layers_mp 1 gt.layers 1 optim.max_epoch 2 accelerator cpu"
VOC = f"lrgb --datasets VOCSuperpixels --models als,hoga --seeds 0-1 {SMALL}"


@pytest.fixture
def commands(monkeypatch):
    """Runs each job in this process, which saves its start. Seed 1 of HoGA fails at first."""
    called = []

    def succeeds(words):
        called.append(words)
        if len(called) == 4:
            return False
        main(words[3:])
        return True

    monkeypatch.setattr(subprocesses, "succeeds", succeeds)
    return called


def test_a_failure_is_reported_and_only_that_run_is_repeated(commands, capsys):
    with pytest.raises(SystemExit, match=r"did not finish: vocsuperpixels-HoGA/1\."):
        command(VOC)
    assert "over 1 run\n" in capsys.readouterr().out
    command(VOC)
    output = capsys.readouterr().out
    assert commands[4:] == [commands[3]] and output.count("skip ") == 3
    (best,) = rows("results/vocsuperpixels-HoGA/agg/test/best.json")
    score = f"{best['f1']:.4f} ± {best['f1_std']:.4f}"
    assert f"HoGA: test f1 {score} over 2 runs\n" in output
    assert re.search(rf"\nhoga +\W*{score}\W* +2 .*\n\nWrote \S+-table\.tex\n\Z", output)
    with pytest.raises(SystemExit, match=r"other values of optim\.base_lr"):
        command(f"{VOC} optim.base_lr 0.1")


@pytest.mark.slow
def test_the_script_fails_when_a_run_does(run_lrgb):
    result = run_lrgb("--cfg", "lrgb/vocsuperpixels-ALS", "--seeds", "0", "gnn.als.heads", "7")
    assert result.returncode == 1 and "must divide" in result.stdout
    assert "did not finish: vocsuperpixels-ALS/0" in result.stdout


def test_the_default_plan_is_the_papers(capsys):
    command("lrgb --dry-run")
    planned = [line.split()[1] for line in capsys.readouterr().out.splitlines()[:16]]
    assert planned == [
        f"results/{data}superpixels-{model}/{seed}"
        for data in ("voc", "coco")
        for model in ("ALS", "GPS-ALS")
        for seed in range(4)
    ]
    assert not Path("results").exists()


def test_sbatch_options_reach_the_jobs_that_need_them(capsys):
    options = "--partition gpu --account=lab --time 1-00 --gpus a100:2 --cpu-partition cpu"
    words = f"{VOC} --slurm --dry-run {options} --exclusive".split()
    main([*words, "--comment=a b", "--mem-per-gpu=9G", "name_tag", "$(id) it's"])
    lines = capsys.readouterr().out.splitlines()
    prepare, array, aggregate = (shlex.split(line) for line in lines if line.startswith("sbatch"))
    shared = {"--account=lab", "--time=1-00", "--comment=a b"}
    for_training = {"--gpus-per-node=a100:2", "--ntasks-per-node=2", "--exclusive", "--array=0-3"}
    for_training |= {
        "--partition=gpu",
        "--mem-per-gpu=9G",
        "--requeue",
        "--dependency=afterok:PREPARE",
    }
    assert shared | for_training < set(array) and "--dependency=afterany:RUN" in aggregate
    for other in prepare, aggregate:
        assert shared | {"--partition=cpu"} < set(other) and not for_training & set(other)
    assert shlex.split(next(line for line in lines if line.startswith("3)")))[-2] == "$(id) it's"
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--datasets peptide-func", "Did you mean 'peptides-func'"),
        ("--models GPSALS", "Did you mean 'GPS-ALS'"),
        ("--seeds 0 1", "Lists take commas"),
        ("--partition gpu", "needs --slurm"),
        ("--dryrun", "--dryrun is unknown"),
        ("--slurm --array=0-3", "the plan sets it"),
        ("--slurm --arr=0-3", "the plan sets it"),
        ("--slurm --quiet", "hides the job's number"),
        ("--slurm -p gpu", "-p as --name=value"),
        ("--slurm --constraint a100 --mail-type END", "--constraint as --name=value"),
        ("--layers als gnn.layer_type hoga", "--layers chooses the layers"),
        ("--layers ../als", "no name of a layer"),
        ("--overwrite", "never replaced"),
        ("seed 3", "chosen by --seeds"),
        ("optim.baselr 1", "Did you mean 'optim.base_lr'"),
        ("--cfg demo/chains-ALS --models ALS", "drop one or the other"),
        ("--host nowhere", "Name the main.py"),
        ("--host . --gpus 2", "one GPU"),
    ],
)
def test_mistakes_start_nothing(arguments, message):
    with pytest.raises(SystemExit, match=message):
        command(f"lrgb {arguments}")
    assert not Path("results").exists()


@pytest.mark.parametrize("seeds", ["3-1", "a", "0-999999999", ","])
def test_bad_seeds(seeds, capsys):
    with pytest.raises(SystemExit):
        command(f"lrgb --seeds {seeds}")
    assert "argument --seeds" in capsys.readouterr().err


def test_a_resumed_host_keeps_its_best_epoch_and_repeats_none(config):
    run = RunFolder(Path("results/x/0"))
    for split in "train", "val", "test":
        run.stats_file(split).parent.mkdir(parents=True)
        scores = (0, 0.1), (1, 0.6), (2, 0.9), (2, 0.3), (3, 0.5)
        run.stats_file(split).write_text(
            "".join(f'{{"epoch": {e}, "f1": {s}}}\n' for e, s in scores)
        )
    config.metric_best = "f1"
    mark_finished(run, config)
    assert run.best("test") == {"epoch": 1, "f1": 0.6} and len(run.rows("val")) == 4
    with run.stats_file("val").open("a") as file:
        file.write('{"epoch": 4')
    with pytest.raises(ValueError, match=r"Line 6 of .*val/stats\.json is damaged"):
        mark_finished(run, config)


@pytest.mark.slow
def test_a_child_does_not_outlive_its_parent():
    child = "from graphgps_ext.machine.signals import *; follow_parent(); print(flush=True)"
    child += "; time.sleep(99)"
    parent = f"from {subprocesses.__name__} import *; succeeds([sys.executable, *sys.argv[1:]])"
    with subprocess.Popen([sys.executable, "-c", parent, "-c", child], stdout=subprocess.PIPE) as p:
        p.stdout.readline()
        p.kill()
        assert p.communicate(timeout=30)[0] == b""  # The pipe closes when the child ends.


def test_jobs_stay_and_are_cancelled_on_the_cluster_of_the_first(monkeypatch):
    calls, answers = [], iter(["7;b\n", "", ""])

    def run(words, **_):
        calls.append(words)
        return subprocess.CompletedProcess(words, 0, next(answers))

    monkeypatch.setattr("subprocess.run", run)
    monkeypatch.setattr("shutil.which", str)
    with pytest.raises(SystemExit, match="refused the job to run"):
        command(f"{VOC} --slurm --clusters=a,b")
    assert [word for word in calls[1] if word.startswith("--clusters")][-1] == "--clusters=b"
    assert calls[2] == ["scancel", "--clusters=b", "7"]


def test_layers_are_compared_at_one_size_without_a_host(commands, capsys):
    command(f"lrgb --cfg lrgb/vocsuperpixels-GPS-ALS --layers own,ALSPlus --seeds 0 {SMALL}")
    names = "vocsuperpixels-GPS-ALS", "vocsuperpixels-GPS-ALS-alsplus"
    own, ours = (rows(f"results/{name}/0/train/stats.json")[0]["params"] for name in names)
    assert 0.85 * own < ours <= own
    assert re.search(r"ALS\+Transformer .*\nALSPlus\+Transformer ", capsys.readouterr().out)


def test_configs_of_one_name_never_share_a_generated_file(capsys):
    for layer in "gcnconv", "gineconv":
        Path(layer).mkdir()
        Path(layer, "same.yaml").write_text(f"gnn: {{layer_type: {layer}}}")
    with pytest.raises(SystemExit, match=r"both write .*same-als\.yaml"):
        command("lrgb --cfg gcnconv/same.yaml --cfg gineconv/same.yaml --layers als --dry-run")
    command("lrgb --cfg gcnconv/same.yaml --layers als --dry-run name_tag gcn")
    assert "results/configs/gcn/same-als.yaml" in capsys.readouterr().out


def test_a_pruned_host_is_ended_and_half_a_row_is_not_read():
    (file := RunFolder(Path("run")).stats_file("val")).parent.mkdir(parents=True)
    file.write_text('{"epoch": 0, "loss": 2}\n{"epoch": 1, "loss": 3}\n{"epo')
    config, heard = Config(DEFAULTS | {"optim.max_epoch": 4}), []

    def on_epoch(score):
        heard.append(score)
        if len(heard) == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        subprocesses.succeeds(
            ["sleep", "999"], watch=RowWatcher(RunFolder(Path("run")), config, on_epoch)
        )
    assert heard == [(0.25, 2), (0.5, 2)]
