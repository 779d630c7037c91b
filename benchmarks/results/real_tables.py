"""The tables of docs/real-networks.md and of the README."""

import pandas as pd
import real_plan as plan
from cells import Table, name_of, runs_of, size_of, summary, transferred
from experiments import Experiment
from measures import DC_ERRORS
from searches import RATES

TASKS = {"power": "Power flow", "roads": "Roads", "rna": "RNA"}
COLUMNS = {
    "Power flow, MAE in degrees ↓": {model: plan.FINAL["power", model] for model in plan.MODELS},
    "Austin, accuracy ↑": {model: plan.FINAL["roads", model] for model in plan.MODELS},
    "Sydney, accuracy ↑": plan.SYDNEY,
    "RNA, MCRMSE ↓": {model: plan.FINAL["rna", model] for model in plan.MODELS},
}


def cell(experiment: Experiment, split: str = "test") -> str:
    values = runs_of(experiment)[split]
    if experiment.name.startswith("roads"):
        return summary(100 * values, experiment.runs, 1)
    return summary(values, experiment.runs, 2 if experiment.name.startswith("power") else 3)


def dc_errors() -> pd.DataFrame:
    return pd.read_csv(DC_ERRORS, index_col="grid")


def real_headline() -> Table:
    yield ["Model", *COLUMNS]
    for model in plan.MODELS:
        yield [name_of(model, "RWSE"), *(cell(column[model]) for column in COLUMNS.values())]
    for name, error in dc_errors().loc["case118"].items():
        yield [name, f"{error:.2f}", *[""] * (len(COLUMNS) - 1)]


def grids() -> Table:
    yield ["MAE in degrees ↓", *(f"On {grid}" for grid in plan.LONG_POWER_RUNS)]
    for own, one in plan.LONG_POWER_RUNS.items():
        errors = (
            runs_of(one).test if grid == own else transferred(one, grid)
            for grid in plan.LONG_POWER_RUNS
        )
        yield [f"ALS+ trained on {own}", *(summary(part, one.runs, 3) for part in errors)]
    for name, errors in dc_errors().items():
        yield [name, *(f"{errors[grid]:.3f}" for grid in plan.LONG_POWER_RUNS)]


def long_rna() -> Table:
    yield ["MCRMSE ↓", "Validation", "Test", "Parameters"]
    rows = {"ALS+, as compared": plan.FINAL["rna", "ALSPlus"], "ALS+, longer": plan.LONG_RNA_RUN}
    for name, one in rows.items():
        yield [name, cell(one, "val"), cell(one), size_of(one)]


def real_search() -> Table:
    settings = (f"{depth}, {rate}" for depth in ("Shallow", "Deep") for rate in RATES)
    yield ["Task", "Model", *settings, "Parameters"]
    for (task, model), grid in plan.GRIDS.items():
        winner = grid.shipped
        scores = (cell(one, "val") + " ✓" * (one.name == winner.name) for one in grid.candidates)
        yield [TASKS[task], name_of(model, "RWSE"), *scores, size_of(winner)]


TABLES = real_headline, grids, long_rna, real_search
