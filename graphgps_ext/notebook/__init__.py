"""`inspect`, `train`, `compare` and `load`, for Python programs and notebooks.

They import the pipeline when they are called, since a host's environment may lack what it needs.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphgps_ext.common.compat import require
from graphgps_ext.common.conventions import FOR_MODELS, FOR_TRAINING

if TYPE_CHECKING:
    from graphgps_ext.notebook.outcomes import Comparison, TrainedRun


def inspect(data: Any, settings: Mapping[str, Any] | None = None, **options: Any) -> None:
    """Print how `train` and `compare` read some data, or raise the error with which they refuse it.

    Args:
        data: As in `train`.
        settings: Config keys, dotted or nested.
        options: As in `train`.

    Examples:
        >>> from graphgps_ext.datasets.generated import rings
        >>> inspect(rings(60))
        Data: ... 60 graphs, ...
    """
    require("`inspect`", FOR_MODELS)
    from graphgps_ext.notebook.calls import as_request, comparison

    comparison.inspect(as_request(data, settings or {}, Path("results"), options))


def train(
    data: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    model: str = "alsplus",
    config: str | Path | None = None,
    name: str | None = None,
    **options: Any,
) -> TrainedRun:
    """Train one model. The same call again returns the finished run, or resumes it.

    Args:
        data: A path or name that `graphgps-ext compare` takes; a `Data` or a NetworkX graph, or a
            sequence of them; a DataFrame of molecules or edges; or a pair of DataFrames, of nodes
            and edges.
        settings: Config keys, dotted or nested, such as {"optim.max_epoch": 20}.
        model: Which of the models of `compare` to start from. It is trained for 100 epochs.
        config: A YAML file or a shipped name, to start from instead. It then defines the task.
        name: Of its folder in `out_dir`. By default it follows from the data and the settings.
        options: `parameters`, and the flags of `graphgps-ext inspect`, such as `label`, `task`,
            `split`, `nodes`, `ignore` or `node_kinds`.

    Returns:
        The finished run.

    Examples:
        >>> from graphgps_ext.datasets.generated import rings
        >>> run = train(rings(60), {"optim.max_epoch": 1, "gnn.layers_mp": 1})
        >>> run.predict(rings(10)).shape
        (10, 4)
    """
    require("`train`", FOR_TRAINING)
    from graphgps_ext.notebook.calls import train_one

    return train_one(data, settings or {}, model, config, name, options)


def compare(
    data: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    minutes: float = 8.0,
    out: str | Path | None = None,
    jobs: int | None = None,
    **options: Any,
) -> Comparison:
    """Compare seven models, and say whether long range helps, as `graphgps-ext compare` does.

    Args:
        data: As in `train`.
        settings: Config keys for every model, dotted or nested.
        minutes: For all calls together. A call with more goes on where the last one ended.
        out: The folder. By default it follows from the data and the other arguments.
        jobs: Runs side by side. By default one for each core, up to 8, or one on a GPU.
        options: `seeds`, and those of `train`.

    Returns:
        The table, the sentence and the final model.

    Examples:
        >>> from graphgps_ext.datasets.generated import rings
        >>> quick = {"optim.max_epoch": 1, "gnn.layers_mp": 1}
        >>> result = compare(rings(60), quick, seeds=2, jobs=1)
        >>> result.helped
        False
    """
    require("`compare`", FOR_TRAINING)
    from graphgps_ext.notebook.calls import as_request, compare_all

    options["minutes"] = minutes
    return compare_all(as_request(data, settings or {}, Path(out or "results"), options), out, jobs)


def load(run: str | Path) -> TrainedRun:
    """Open a finished run, for its scores, predictions and embeddings.

    Args:
        run: Its folder, such as results/my-config/0, or that of a comparison.

    Returns:
        The run. For a comparison, its `predict` uses the final model.

    Examples:
        >>> from graphgps_ext.datasets.generated import rings
        >>> run = train(rings(60), {"optim.max_epoch": 1, "gnn.layers_mp": 1}, name="mine")
        >>> load("results/mine/0").metric
        'auc'
    """
    require("`load`", FOR_MODELS)
    from graphgps_ext.notebook.outcomes import TrainedRun

    return TrainedRun(Path(run))
