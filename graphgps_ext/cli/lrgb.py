"""The arguments of `graphgps-ext lrgb`, which `run_lrgb.sh` passes on."""

import argparse
import re
from pathlib import Path
from typing import Any

from graphgps_ext.cli.adding import add_command, add_max_requeues
from graphgps_ext.common.conventions import FOR_TRAINING
from graphgps_ext.errors import InputError

DESCRIPTION = (
    "Train several configs with several seeds, and aggregate them. Running it again skips finished "
    "runs and resumes the rest. Pairs such as 'dataset.dir data' override every config."
)
PAPER_DATASETS, PAPER_MODELS = ["vocsuperpixels", "cocosuperpixels"], ["ALS", "GPS-ALS"]
# These may have a space before their value. All others need "=", since some take no value.
COMMON_SBATCH = ("partition", "account", "time", "qos", "mem", "cpus-per-task", "nodes", "gres")
MOST_SEEDS = 1000


def add_commands(commands: Any) -> None:
    summary = "run several configs and seeds, here or through SLURM"
    usage = "[options] [key value ...]"
    parser = add_command(commands, "lrgb", run, summary, usage, FOR_TRAINING, DESCRIPTION)
    add_max_requeues(parser)
    what = parser.add_argument_group("what to run")
    what.add_argument("--datasets", type=names, help=f"default: {','.join(PAPER_DATASETS)}")
    what.add_argument("--models", type=names, help=f"default: {','.join(PAPER_MODELS)}")
    what.add_argument("--cfg", action="append", help="any config instead; may be repeated")
    what.add_argument("--layers", type=names, help="such as own,alsplus: each at the config's size")
    what.add_argument("--seeds", type=seeds, default="0-3", help="such as 0,5 (default: 0-3)")
    what.add_argument("--host", type=Path, metavar="PATH", help="run in this GraphGPS checkout")
    what.add_argument("--gpus", type=gpus, metavar="[TYPE:]N", help="for each run and node")
    what.add_argument("--only", choices=("prepare", "run", "aggregate"), help="just this stage")
    what.add_argument("--dry-run", action="store_true", help="print the plan, and do nothing")

    slurm = parser.add_argument_group("SLURM", "Any other --option[=value] goes to sbatch too.")
    slurm.add_argument("--slurm", action="store_true", help="submit jobs instead of running here")
    slurm.add_argument("--wait", action="store_true", help="until they end, and fail if they do")
    slurm.add_argument("--cpu-partition", metavar="NAME", help="to prepare and aggregate in")
    for name in COMMON_SBATCH:
        slurm.add_argument(f"--{name}", dest=f"--{name}", metavar="VALUE")


def names(text: str) -> list[str]:
    if not (found := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("name at least one")
    return found


def seeds(text: str) -> list[int]:
    chosen: list[int] = []
    for word in names(text):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise argparse.ArgumentTypeError(f"'{word}' is neither a seed nor a range such as 0-3")
        if len(chosen) + len(span) > MOST_SEEDS:
            raise argparse.ArgumentTypeError(f"{MOST_SEEDS:,} seeds are the most")
        chosen += span
    return list(dict.fromkeys(chosen))


def gpus(text: str) -> str:
    if not re.fullmatch(r"(.+:)?[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not like 2 or a100:2")
    return text


def run(arguments: argparse.Namespace, extra: list[str]) -> None:
    from graphgps_ext.hosts.launch import find_main
    from graphgps_ext.runner.execution.slurm_jobs import Resources
    from graphgps_ext.suite.choosing import choose_configs, named_configs
    from graphgps_ext.suite.layers import with_layers
    from graphgps_ext.suite.stages import STAGES, Suite, run_suite

    given = vars(arguments).items()
    options = [f"{name}={value}" for name, value in given if name.startswith("--") and value]
    options += [word for word in extra if word.startswith("--")]
    overrides = [word for word in extra if not word.startswith("--")]
    check_combination(arguments, options, overrides)
    check_option_values(extra)
    if arguments.gpus:
        count = arguments.gpus.split(":")[-1]
        options = [f"--gpus-per-node={arguments.gpus}", f"--ntasks-per-node={count}", *options]
        if not arguments.host:
            overrides = ["accelerator", "cuda", "devices", count, *overrides]

    if arguments.cfg:
        configs = named_configs(arguments.cfg)
    else:
        datasets, models = arguments.datasets or PAPER_DATASETS, arguments.models or PAPER_MODELS
        configs = choose_configs(datasets, models)
    host = arguments.host and find_main(arguments.host)
    files: dict[Path, Any] = {}
    for file in configs:
        more = with_layers(file, arguments.layers, overrides) if arguments.layers else {file: None}
        for path, settings in more.items():
            if files.setdefault(path, settings) != settings:
                raise InputError(f"Two configs would both write {path}. Rename one of them.")
    suite = Suite(files, arguments.seeds, overrides, host, arguments.max_requeues)
    resources = Resources(options, arguments.cpu_partition, arguments.wait)
    stages = [arguments.only] if arguments.only else STAGES
    run_suite(suite, stages, resources if arguments.slurm else None, arguments.dry_run)


def check_combination(
    arguments: argparse.Namespace, options: list[str], overrides: list[str]
) -> None:
    if "--overwrite" in options:
        raise InputError("Earlier results are never replaced here. Set name_tag or out_dir.")
    if not arguments.slurm and (options or arguments.wait or arguments.cpu_partition):
        option = options[0] if options else "--wait" if arguments.wait else "--cpu-partition"
        raise InputError(f"{option} is unknown, or is meant for sbatch and needs --slurm.")
    if len(overrides) % 2:
        raise InputError(
            f"'{' '.join(overrides)}' are not pairs of key and value. Lists take commas, as in "
            "--seeds 0,1, and sbatch options an equals sign, as in --constraint=a100."
        )
    if arguments.cfg and (arguments.datasets or arguments.models):
        raise InputError("--cfg takes the place of --datasets and --models; drop one or the other.")
    counts = [word for word in options if word.startswith(("--nodes", "--ntasks"))]
    counts.append(arguments.gpus or "1")
    if arguments.host and any(re.split("[:=]", count)[-1] != "1" for count in counts):
        raise InputError("A host trains in one process, on one GPU. Drop --host to use more.")


def check_option_values(extra: list[str]) -> None:
    """Refuse an unknown option before another word, which may or may not be its value."""
    for option, following in zip(extra, [*extra[1:], "--"]):
        is_short = re.match("-[a-zA-Z]", option)
        if is_short or (re.fullmatch("--[^=]+", option) and not following.startswith("--")):
            raise InputError(
                f"Write the sbatch option {option} as --name=value or, if it has no value, last."
            )
