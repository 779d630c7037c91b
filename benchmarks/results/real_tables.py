"""The tables of docs/real-networks.md and of the README."""

import pandas as pd
import real_plan as plan
from cells import Table, name_of, runs_of, summary
from experiments import Experiment
from long_range_measures import DC_ERRORS
from searches import RATES

HEADINGS = {
    "power": "Power flow, MAE in degrees ↓",
    "roads": "Roads of Austin, accuracy ↑",
    "rna": "RNA degradation, MCRMSE ↓",
}


def cell(experiment: Experiment, split: str = "test") -> str:
    values = runs_of(experiment)[split]
    if experiment.name.startswith("roads"):
        return summary(100 * values, experiment.runs, 1)
    return summary(values, experiment.runs, 2 if experiment.name.startswith("power") else 3)


def compared_tasks() -> list[str]:
    """Those on which a baseline has been run too."""
    return [task for task in plan.SIZES if len(runs_of(plan.FINAL[task, "GatedGCN"]))]


def real_headline() -> Table:
    tasks, errors = compared_tasks(), pd.read_csv(DC_ERRORS, index_col="grid").loc["case118"]
    yield ["Model", *(HEADINGS[task] for task in tasks)]
    for model in plan.MODELS:
        yield [name_of(model, "RWSE"), *(cell(plan.FINAL[task, model]) for task in tasks)]
    for name, error in errors.items():
        yield [name, *(f"{error:.2f}" * (task == "power") for task in tasks)]


def real_search() -> Table:
    settings = (f"{depth}, {rate}" for depth in ("Shallow", "Deep") for rate in RATES)
    yield ["Task", "Model", *settings, "Parameters"]
    for (task, model), grid in plan.GRIDS.items():
        if len(runs_of(grid.shipped)):
            scores = (
                cell(one, "val") + " ✓" * (one.name == grid.shipped.name) for one in grid.candidates
            )
            size = "".join(f"{count:,}" for count in runs_of(grid.shipped).parameters[:1])
            yield [HEADINGS[task].split(",")[0], name_of(model, "RWSE"), *scores, size]


TABLES = real_headline, real_search
