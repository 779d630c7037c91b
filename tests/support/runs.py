"""The steps of a run before its training."""

from graphgps_ext.pipeline.loading import load
from graphgps_ext.pipeline.preparation import prepare_run
from graphgps_ext.runner.pretrained_runs import split_for


def run_data(config):
    dataset = load(config)
    return prepare_run(config, dataset, split_for(config, dataset))
