"""A run's data, in view of the runs that it starts from."""

from __future__ import annotations

from graphgps_ext.common.config import Config
from graphgps_ext.pipeline import Dataset, RunData, load, prepare_run
from graphgps_ext.runner.pretrained_runs import find_pretrained, split_for


def load_for(config: Config) -> Dataset:
    """Load a run's data, with the columns of its pretrained network if it has one."""
    return load(config, getattr(find_pretrained(config), "schema", None))


def run_data(config: Config, dataset: Dataset | None = None) -> RunData:
    """Split and encode the data of a new run. It is loaded first, unless it is given."""
    dataset = dataset or load_for(config)
    return prepare_run(config, dataset, split_for(config, dataset), find_pretrained(config))
