"""Add any new results to the records, and write the pages of results from their templates."""

import argparse
import re
from pathlib import Path
from string import Template

import long_range_tables
import plan
import real_tables
from cells import Table, runs_of, score
from experiments import Experiment
from records import HERE, collect, read_runs, read_trials

from graphgps_ext.report.statistics import paired_test
from graphgps_ext.report.tables import render

PAGES = {
    "template.md": HERE.parents[1] / "docs/results.md",
    "long-range-template.md": HERE.parents[1] / "docs/long-range.md",
    "real-networks-template.md": HERE.parents[1] / "docs/real-networks.md",
    "details-template.md": HERE / "details.md",
}
README = HERE.parents[1] / "README.md"
FIRST_TABLE = re.compile(r"(?m)(^\|.*\n)+")


def gap(experiment: Experiment, published: float) -> str:
    values = runs_of(experiment).test
    return "" if values.empty else f"{100 * values.mean() - published:+.2f}"


def p_value(first: Experiment, second: Experiment) -> str:
    p, pairs = paired_test(runs_of(first).test.to_dict(), runs_of(second).test.to_dict())
    return f"{p:.2g}" if pairs > 5 and first != second else ""


def als() -> Table:
    yield ["Data", "Runs", "Validation", "Test", "The paper", "Gap"]
    for data, (mean, std) in plan.ALS_PAPER.items():
        one = plan.ALS[data]
        ours = score(one, "val"), score(one)
        yield [data, str(one.runs), *ours, f"{mean:.2f} ± {std:.2f}", gap(one, mean)]


def hoga() -> Table:
    yield ["Data", "Runs", *plan.NETWORKS]
    for data, row in plan.HOGA.items():
        yield [data, str(row["GAT"].runs), *map(score, row.values())]
        if data in plan.CITATIONS:
            gat, grand = (p_value(row[name], row[f"HoGA-{name}"]) for name in ("GAT", "GRAND"))
            yield [f"{data}, p against one hop", "", "", gat, "", grand]
        yield [f"{data}, the paper", "20", *map(str, plan.HOGA_PAPER[data])]


def samplers() -> Table:
    yield ["Sampler", *(name for data in plan.CITATIONS for name in (data, "p", "The paper"))]
    for method, row in plan.SAMPLERS.items():
        cells = [method]
        for (data, one), published in zip(row.items(), plan.SAMPLERS_PAPER[method], strict=True):
            cells += score(one), p_value(one, plan.SAMPLERS["heuristic"][data]), str(published)
        yield cells


def als_ablation() -> Table:
    yield ["Variant", *plan.ALS_ABLATED]
    for label, row in plan.ALS_ABLATION.items():
        yield [label, *map(score, row.values())]


def hoga_ablation() -> Table:
    yield ["Hops", "Layers", *plan.HOGA_ABLATED]
    for (hops, layers), row in plan.HOGA_ABLATION.items():
        yield [str(hops), str(layers), *map(score, row.values())]


def lrgb() -> Table:
    yield ["Layer", "Peptides-func, AP", "Parameters", "CamVid, macro F1", "Parameters"]
    for model, row in plan.LRGB.items():
        cells = [model]
        for one in row.values():
            cells += score(one), "".join(f"{count:,}" for count in runs_of(one).parameters[:1])
        yield cells


def tuned() -> Table:
    yield ["Data", "Trials", "Best published", "Config", "Validation", "Test"]
    for data, row in plan.TUNED.items():
        untuned = plan.ALS[data] if data in plan.ALS else plan.HOGA[data]["HoGA-GAT"]
        about = [data, str(len(read_trials(f"{untuned.name}-*"))), str(plan.BEST_PUBLISHED[data])]
        for one in untuned, *row:
            yield [*about, one.name, score(one, "val"), score(one)]
            about = ["", "", ""]


def budget() -> Table:
    yield ["Device", "Runs", "Their hours", "Trials", "Their hours"]
    runs, trials = read_runs(), read_trials("*")
    for device, on_cpu in ("CPU", True), (", ".join(sorted({*runs.device} - {"CPU"})), False):
        parts = (
            runs[(runs.device == "CPU") == on_cpu],
            trials[(trials.accelerator == "cpu") == on_cpu],
        )
        if device:
            counts = ((str(len(part)), f"{part.seconds.sum() / 3600:.1f}") for part in parts)
            yield [device, *(cell for pair in counts for cell in pair)]


def page(template: str) -> str:
    tables = als, hoga, samplers, als_ablation, hoga_ablation, lrgb, tuned, budget
    tables += long_range_tables.TABLES + real_tables.TABLES
    filled = {table.__name__: render(list(table()), "markdown") for table in tables}
    filled["unconverged"] = str(read_runs().unconverged.sum())
    return Template((HERE / template).read_text(encoding="utf-8")).substitute(filled)


def readme() -> str:
    table = render(list(real_tables.real_headline()), "markdown")
    return FIRST_TABLE.sub(lambda _: f"{table}\n", README.read_text(encoding="utf-8"), count=1)


def write_pages() -> None:
    for template, path in PAGES.items():
        path.write_text(page(template), encoding="utf-8")
    README.write_text(readme(), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="*", help="folders that run.py has filled")
    for folder in parser.parse_args().results:
        collect(folder)
    write_pages()
