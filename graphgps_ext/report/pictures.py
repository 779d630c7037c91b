"""All that is drawn. Only this module needs Matplotlib."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import confusion_matrix

from graphgps_ext.errors import InputError
from graphgps_ext.machine.files import replace_file
from graphgps_ext.report.influence import FLOOR, Reach
from graphgps_ext.report.reading import Experiment

FORMATS = (".png", ".pdf", ".svg")
PANEL = 5.2, 3.4  # inches
MOST_POINTS, MOST_NAMED_CLASSES = 5000, 15
DASHES = "-", "--", ":", "-."


def check_target(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"The name of the picture {path} must end in one of {', '.join(FORMATS)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


def save(figure: Figure, path: Path, overwrite: bool) -> None:
    check_target(path, overwrite)
    replace_file(path, as_bytes(figure, path.suffix[1:].lower()))


def as_bytes(figure: Figure, kind: str = "png") -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, dpi=110)
    return content.getvalue()


def panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure = Figure((PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure, grid


def add_legend(axes: Axes, names: Sequence[str]) -> None:
    with rc_context({"text.parse_math": False}):
        axes.legend(axes.get_lines(), names, frameon=False, fontsize="small")


def draw_curves(tasks: Sequence[Sequence[Experiment]]) -> Figure:
    """Draw learning curves, with a row for each task. A curve goes as far as the longest run."""
    shown = [done for task in tasks if (done := [one for one in task if one.finished])]
    if not shown:
        raise InputError("No run has finished, so there are no curves to draw.")
    figure, grid = panels(len(shown), 2)
    for (left, right), task in zip(grid, shown):
        for number, experiment in enumerate(task):
            draw_band(left, experiment, "train", "loss", number)
            draw_band(right, experiment, "val", experiment.metric, number)
        left.set(xlabel="epoch", ylabel="training loss")
        right.set(xlabel="epoch", ylabel=f"validation {task[0].metric}")
        left.set_title(task[0].data, loc="left", parse_math=False)
        add_legend(right, [experiment.name for experiment in task])
    return figure


def draw_standings(models: Sequence[Experiment]) -> Figure:
    """Draw each run's test score with the model's mean, and the validation curves."""
    figure, ((scores, curves),) = panels(1, 2)
    metric = models[0].metric
    for number, model in enumerate(models):
        tests, colour = [run.test for run in model.finished], f"C{number}"
        scores.scatter(tests, [number] * len(tests), s=18, color=colour, alpha=0.5, linewidths=0)
        scores.scatter(np.mean(tests), number, s=220, color=colour, marker="|")
        draw_band(curves, model, "val", metric, number)
    better = "lower" if models[0].lower_is_better else "higher"
    scores.set(xlabel=f"test {metric}, {better} is better", ylim=(len(models) - 0.5, -0.5))
    scores.set_yticks(range(len(models)), [model.name for model in models])
    scores.xaxis.set_major_locator(MaxNLocator(6))
    curves.set(xlabel="epoch", ylabel=f"validation {metric}")
    if all(model.lower_is_better and run.val > 0 for model in models for run in model.finished):
        curves.set_yscale("log")  # Otherwise an untrained model's error flattens all that follows.
    add_legend(curves, [model.name for model in models])
    return figure


def draw_predicted(
    values: np.ndarray, labels: np.ndarray, task_type: str, names: Sequence[str] | None
) -> Figure:
    """Draw amounts against their labels, or how often each class is predicted for each true one.

    Several flags become the probabilities that rows with and without a flag were given.
    """
    names = [name[:30] for name in names or map(str, range(values.shape[1]))]
    columns = min(values.shape[1], 2) if task_type == "regression" else 1
    figure, (row,) = panels(1, columns)
    axes = row[0]
    if task_type == "classification":
        counts = confusion_matrix(labels, values.argmax(1))
        figure.colorbar(axes.imshow(counts, cmap="Blues"), label="test rows")
        axes.set(xlabel="predicted class", ylabel="true class")
        axes.grid(False)
        if len(present := np.union1d(labels, values.argmax(1))) <= MOST_NAMED_CLASSES:
            ticks = range(len(present)), [names[number] for number in present]
            axes.set_xticks(*ticks, parse_math=False, rotation=45, ha="right")
            axes.set_yticks(*ticks, parse_math=False)
    elif task_type == "regression":
        every = max(len(values) // MOST_POINTS, 1)
        for axes, name, true, predicted in zip(row, names, labels[::every].T, values[::every].T):
            axes.scatter(true, predicted, s=8, alpha=0.5, linewidths=0)
            axes.axline([np.mean(predicted)] * 2, slope=1, color="grey", linewidth=0.8)
            axes.set(xlabel="true", ylabel="predicted")
            axes.set_title(name, loc="left", parse_math=False)
            axes.xaxis.set_major_locator(MaxNLocator(6))
    else:
        for flag in 0, 1:
            axes.hist(
                values[labels == flag], 20, (0, 1), alpha=0.6, log=True, label=f"true: {flag}"
            )
        axes.set(xlabel="predicted probability, over all labels", ylabel="test labels")
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.legend(frameon=False)
    return figure


def draw_band(axes: Axes, experiment: Experiment, split: str, score: str, number: int) -> None:
    rows = pd.DataFrame([row for run in experiment.finished for row in run.folder.rows(split)])
    by_epoch = rows.groupby("epoch")[score]
    mean, std, colour = by_epoch.mean(), by_epoch.std(ddof=0), f"C{number}"
    axes.plot(mean, color=colour, linestyle=DASHES[number // 10 % len(DASHES)], linewidth=1.2)
    axes.fill_between(mean.index, mean - std, mean + std, color=colour, alpha=0.2, linewidth=0)


def draw_reach(models: Mapping[str, Reach]) -> Figure:
    learning = [(number, reach) for number, reach in enumerate(models.values()) if reach.alphas]
    figure, ((hops, *others),) = panels(1, 1 + bool(learning))
    for reach in models.values():
        hops.semilogy(np.where(reach.shares >= FLOOR, reach.shares, np.nan), marker="o", ms=4)
    hops.set(
        xlabel="distance in hops", ylabel="share of the influence on a node", ylim=(FLOOR, 1.5)
    )
    add_legend(hops, list(models))
    for place, (number, reach) in enumerate(learning):
        width = 0.8 / len(learning)
        for layer, alphas in enumerate(reach.alphas, 1):
            # Side by side in the order of the channels, so that equal values stay visible.
            across = layer - 0.4 + width * (place + np.linspace(0.2, 0.8, len(alphas)))
            others[0].scatter(across, alphas, s=7, color=f"C{number}", alpha=0.6, linewidths=0)
        others[0].set(xlabel="layer", ylabel="learned α of each channel", ylim=(0, 1))
    return figure
