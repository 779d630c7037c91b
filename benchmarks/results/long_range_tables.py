"""The tables of docs/long-range.md and of the README."""

import long_range_plan as plan
import numpy as np
import pandas as pd
from cells import Table, name_of, runs_of, score, size_of, summary, transferred
from experiments import Experiment
from measures import COSTS
from searches import RATES

HEADINGS = {
    "distance": "Distance, MAE ↓",
    "lrim": "LRIM, log₁₀ MSE ↓",
    "glora": "GLoRa-12, accuracy ↑",
}


def values(experiment: Experiment, split: str = "test") -> pd.Series:
    """On the scale of the headings."""
    recorded = runs_of(experiment)[split]
    return np.log10(recorded) if experiment.name.startswith("lrim") else recorded


def cell(experiment: Experiment, split: str = "test") -> str:
    digits = 3 if experiment.name.startswith("distance") else 2
    return summary(values(experiment, split), experiment.runs, digits)


def costs() -> pd.DataFrame:
    return pd.read_csv(COSTS, index_col=["task", "model"])


def headline() -> Table:
    yield ["Model", *HEADINGS.values(), "Step on LRIM", "Memory"]
    for model in plan.WIDTHS:
        scores = (cell(plan.FINAL[task, model]) for task in plan.TASKS)
        cost = costs().loc["lrim", model]
        yield [name_of(model), *scores, f"{cost.ms:.0f} ms", f"{cost.MB:.0f} MB"]


def larger_trees() -> Table:
    yield ["Model", "50 to 90 nodes", "100 to 180 nodes"]
    winners = {name_of(model): plan.FINAL["distance", model] for model in plan.WIDTHS}
    for name, one in (winners | {"ALS+, 3 layers": plan.SHALLOW_DISTANCE}).items():
        errors = transferred(one, "distance-large")
        yield [name, cell(one), summary(errors, one.runs, 3)]


def depths() -> Table:
    yield ["Model", *(f"d = {d}" for d in plan.GLORA_DEPTHS)]
    for model in plan.WIDTHS:
        yield [name_of(model), *(cell(plan.GLORA[model, d]) for d in plan.GLORA_DEPTHS)]


def search() -> Table:
    settings = (f"{depth} layers, {rate}" for depth in plan.DEPTHS for rate in RATES)
    yield ["Task", "Model", *settings, "Parameters", "Step", "Memory"]
    for (task, model), grid in plan.GRIDS.items():
        final, cost = plan.FINAL[task, model], costs().loc[task, model]
        scores = (cell(one, "val") + " ✓" * (one.name == final.name) for one in grid.candidates)
        heading, size = HEADINGS[task].split(",")[0], size_of(final)
        yield [heading, name_of(model), *scores, size, f"{cost.ms:.0f} ms", f"{cost.MB:.0f} MB"]


def peptides() -> Table:
    yield ["Model", "Validation", "Test"]
    for model, one in plan.PEPTIDES.items():
        yield [name_of(model), score(one, "val"), score(one)]


TABLES = headline, larger_trees, depths, search, peptides
