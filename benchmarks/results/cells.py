"""Recorded runs as the cells of a table."""

from collections.abc import Iterator

import pandas as pd
from experiments import Experiment
from measures import TRANSFERS
from records import read_runs

from graphgps_ext.report.statistics import Mean

Table = Iterator[list[str]]  # The first row is the header.


def name_of(model: str, encoding: str = "LapPE") -> str:
    names = {
        "ALSPlus": "ALS+",
        "ALSPlus-short": "ALS+ cut short",
        "GCNPlus": "GCN+",
        "GatedGCN-VN": "GatedGCN, virtual node",
        "GPS": f"GPS, {encoding}",
    }
    return names.get(model, model)


def runs_of(experiment: Experiment) -> pd.DataFrame:
    runs = read_runs().reset_index("run")
    return runs[(runs.index == experiment.name) & (runs.run < experiment.runs)].set_index("run")


def size_of(experiment: Experiment) -> str:
    return "".join(f"{count:,}" for count in runs_of(experiment).parameters[:1])


def transferred(experiment: Experiment, tested_on: str) -> pd.Series:
    """The errors of its runs on a data set that they were not trained on."""
    records = pd.read_csv(TRANSFERS)
    return records.mae[(records.experiment == experiment.name) & (records.tested_on == tested_on)]


def summary(values: pd.Series, planned: int, digits: int = 2) -> str:
    if values.empty:
        return "not run"
    text = " ± ".join(f"{number:.{digits}f}" for number in Mean.of(values)[: len(values)])
    return text.replace("-", "−") + f" ({len(values)} of {planned})" * (len(values) < planned)


def score(experiment: Experiment, split: str = "test") -> str:
    return summary(100 * runs_of(experiment)[split], experiment.runs)
