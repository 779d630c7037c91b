"""The plot of docs/long-range.md and of the README."""

from pathlib import Path

import long_range_plan as plan
from cells import name_of
from long_range_tables import costs, values
from matplotlib.figure import Figure

TITLES = {"distance": "Distance: MAE", "lrim": "LRIM: log₁₀ MSE"}
MARKERS = "osv^DP"


def draw(path: Path) -> None:
    figure = Figure((11, 3.3), layout="constrained")
    *by_time, by_depth = figure.subplots(1, 3)
    for number, (model, marker) in enumerate(zip(plan.WIDTHS, MARKERS, strict=True)):
        style = {"marker": marker, "color": f"C{number}", "capsize": 2, "zorder": 9 - number}
        for axes, task in zip(by_time, TITLES, strict=True):
            scores, step = values(plan.FINAL[task, model]), costs().ms[task, model]
            axes.errorbar(step, scores.mean(), scores.std(ddof=0), **style)
        rows = [values(plan.GLORA[model, d]) for d in plan.GLORA_DEPTHS]
        means, spreads = zip(*((row.mean(), row.std(ddof=0)) for row in rows), strict=True)
        by_depth.errorbar(plan.GLORA_DEPTHS, means, spreads, label=name_of(model), **style)

    for axes, title in zip(by_time, TITLES.values(), strict=True):
        axes.set(title=f"{title} (lower is better)", xlabel="ms for a training step", xlim=0)
    by_time[0].set(yscale="log")
    by_depth.set(title="GLoRa: accuracy", xlabel="d", xticks=plan.GLORA_DEPTHS)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(plan.WIDTHS), frameon=False)
    figure.savefig(path, dpi=100)
