"""What lets a checkout from 2023 run on current libraries.

Only `graphgps-ext host` applies these, and each first tests whether it is needed.
"""

import inspect
import sys
from functools import wraps
from importlib.util import find_spec
from typing import Any
from unittest import mock

import pandas as pd
import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch_geometric.data import InMemoryDataset

from graphgps_ext.common.compat import has
from graphgps_ext.datasets.ogb import keep_ogb_offline
from graphgps_ext.hosts import scatter


def patch_before_import() -> None:
    keep_ogb_offline()
    # PyG is imported by now, so it does not take the stand-in for the compiled package.
    if find_spec("torch_scatter") is None:
        sys.modules["torch_scatter"] = scatter
    if has("torch", "2.6"):
        from graphgps_ext.datasets.user_files.parsing.tensors import DATA_CLASSES

        torch.serialization.add_safe_globals(DATA_CLASSES)
    if not torch.cuda.is_available():  # Some hosts wait for a GPU whatever their device.
        torch.cuda.synchronize = lambda device=None: None
    accept_verbose_scheduler()
    if find_spec("sklearn") is not None:
        accept_squared_error()


def patch_after_import() -> None:
    if int(pd.__version__.split(".")[0]) >= 3:
        for dataset in InMemoryDataset.__subclasses__():
            if dataset.__name__ == "PeptidesStructuralDataset":
                dataset.process = with_positional_series(dataset.process)


def accept_verbose_scheduler() -> None:
    initialise = ReduceLROnPlateau.__init__
    if "verbose" in inspect.signature(initialise).parameters:
        return

    @wraps(initialise)
    def init(*args: Any, verbose: bool = False, **kwargs: Any) -> None:
        initialise(*args, **kwargs)

    ReduceLROnPlateau.__init__ = init  # type: ignore[method-assign]


def accept_squared_error() -> None:
    from sklearn import metrics

    mean = metrics.mean_squared_error
    if "squared" in inspect.signature(mean).parameters:
        return

    def mean_squared_error(*args: Any, squared: bool = True, **kwargs: Any) -> Any:
        return (mean if squared else metrics.root_mean_squared_error)(*args, **kwargs)

    metrics.mean_squared_error = mean_squared_error


def with_positional_series(function: Any) -> Any:
    """Let an integer index a text-labelled Series by position again, while `function` runs."""
    by_label = pd.Series.__getitem__

    def get_item(series: pd.Series, key: Any) -> Any:
        positional = isinstance(key, int) and series.index.inferred_type == "string"
        return series.iloc[key] if positional else by_label(series, key)

    return mock.patch.object(pd.Series, "__getitem__", get_item)(function)
