"""What a run's own scores leave out: its cost, its error on other graphs, and DC power flow's."""

import multiprocessing
from ctypes import CDLL
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from experiments import Experiment
from long_range_plan import FINAL, SHALLOW_DISTANCE, TASKS, WIDTHS
from real_plan import LONG_POWER_RUNS
from records import HERE, KEY
from torch_geometric.data import Batch

from graphgps_ext.check.measuring import Work, median_seconds, peak_bytes
from graphgps_ext.common.config_files import find_config
from graphgps_ext.datasets import load_benchmark
from graphgps_ext.datasets.real_networks.dc_reference import dc_errors
from graphgps_ext.pipeline.building import build
from graphgps_ext.pipeline.lending import lent
from graphgps_ext.pipeline.resolving import resolve
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner import predict
from graphgps_ext.runner.starting import run_data

COSTS, TRANSFERS = HERE / "costs.csv", HERE / "transfers.csv"
DC_ERRORS = HERE / "dc-power-flow.csv"
ROUNDS = 25
M_MMAP_THRESHOLD = -3


def training_step(name: str, data: Path) -> Work:
    """Forward and backward on a copy of the first batch, so that its structure is built anew."""
    run = run_data(config := resolve(find_config(name), ["dataset.dir", str(data)]))
    model, graphs = build(run.config), run.inputs().graphs
    batch = Batch.from_data_list([graphs[index] for index in range(config.train.batch_size)])
    return lent(run.config)(lambda: model(batch.clone())[0].square().mean().backward())


def costs_on(task: str, data: Path) -> pd.DataFrame:
    torch.set_num_threads(1)
    steps = [training_step(FINAL[task, model].config, data) for model in WIDTHS]
    milliseconds = [round(1e3 * seconds, 1) for seconds in median_seconds(ROUNDS, *steps)]
    CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**12)  # From here on, freed tensors are given back.
    megabytes = [round(peak_bytes(step, torch.device("cpu")) / 1e6, 1) for step in steps]
    return pd.DataFrame({"task": task, "model": list(WIDTHS), "ms": milliseconds, "MB": megabytes})


def measure_costs(data: Path) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        tables = pool.starmap(costs_on, [(task, data) for task in TASKS], chunksize=1)
    pd.concat(tables).to_csv(COSTS, index=False)


def score_transfer(one: Experiment, source: str, name: str, data: Path, results: Path) -> None:
    """Record the test MAE on another data set, for each finished run of `one` in `results`."""
    graphs = load_benchmark(source, name, str(data))
    labels = torch.cat([graphs[index].y for index in graphs.split_idxs[2]]).flatten().numpy()
    records = pd.read_csv(TRANSFERS, index_col=[*KEY, "tested_on"]).mae.to_dict()
    overrides = ["dataset.dir", str(data), "dataset.name", name]
    for seed in range(one.runs):
        if (run := RunFolder(results / one.name / str(seed))).finished:
            with TemporaryDirectory() as folder:
                table = pd.read_csv(predict(run.path, "test", Path(folder, "a.csv"), overrides))
            records[one.name, seed, name] = round(abs(table.prediction_0 - labels).mean(), 5)
    pd.Series(records, name="mae").rename_axis([*KEY, "tested_on"]).sort_index().to_csv(TRANSFERS)


def score_larger_trees(data: Path, results: Path) -> None:
    for one in *(FINAL["distance", model] for model in WIDTHS), SHALLOW_DISTANCE:
        score_transfer(one, "generated", "distance-large", data, results)


def score_other_grids(data: Path, results: Path) -> None:
    for own, other in permutations(LONG_POWER_RUNS):
        score_transfer(LONG_POWER_RUNS[own], "PowerFlow", other, data, results)


def score_dc_power_flow(data: Path) -> None:
    errors = {}
    for grid in LONG_POWER_RUNS:
        graphs = load_benchmark("PowerFlow", grid, str(data))
        errors[grid] = dc_errors(graphs, *graphs.split_idxs[::2])
    columns = ["DC power flow", "DC, corrected for each bus"]
    pd.DataFrame.from_dict(errors, "index", columns=columns).rename_axis("grid").round(4).to_csv(
        DC_ERRORS
    )
