"""From a config to a model and its data. `docs/architecture.md` follows one run through it."""

# ruff: noqa: F401
from graphgps_ext.pipeline.building import build, count_parameters
from graphgps_ext.pipeline.labels import Task
from graphgps_ext.pipeline.lending import lent, torch_threads
from graphgps_ext.pipeline.loading import Dataset, load
from graphgps_ext.pipeline.preparation import RunData, prepare_run
from graphgps_ext.pipeline.resolving import resolve, with_device
from graphgps_ext.pipeline.splitting import SplitRule
