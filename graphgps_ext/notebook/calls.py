"""The notebook's calls, which turn their arguments into a request or a plan."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from graphgps_ext import comparison
from graphgps_ext.common.config_files import config_text, find_config, flatten, read_settings
from graphgps_ext.comparison.contenders import CONTENDERS
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.inference import data_settings, locate, parse_request
from graphgps_ext.datasets.user_files.given import given_graphs, given_text, numbered_categories
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.machine.files import replace_file
from graphgps_ext.machine.signals import passing_signals_on
from graphgps_ext.notebook.outcomes import Comparison, TrainedRun
from graphgps_ext.pipeline import load, resolve
from graphgps_ext.pipeline.migration import VERSION_1_LAYERS
from graphgps_ext.results.comparisons import EARLIER_DESIGN
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.stored_runs import stored_config
from graphgps_ext.runner.commands import train_plans
from graphgps_ext.runner.execution.run_many import unfinished
from graphgps_ext.runner.execution.this_process import ThisProcess
from graphgps_ext.runner.plans import plan_runs, repeated, resolve_experiment

OPTIONS = {field.name for field in fields(comparison.Request)} - {
    "data",
    "labels",
    "settings",
    "given",
}


def train_one(
    data: Any,
    given: Mapping[str, Any],
    model: str,
    config: str | Path | None,
    name: str | None,
    options: dict[str, Any],
) -> TrainedRun:
    check_choice("model", model, CONTENDERS)
    if config is not None and options.keys() - {"nodes"}:
        raise InputError(f"A config defines the task, so use settings for {', '.join(options)}.")
    own = plain_settings(given)
    out = Path(own.pop("out_dir", "results")).expanduser().absolute()
    # The pretrained network replaces the design's, and only when the run is configured.
    later = {key: own.pop(key) for key in list(own) if key.startswith("pretrained.")}
    kept = {}
    if name is not None and stored_config(RunFolder(out / name)).get("dataset.version") == 1:
        own, kept = {"dataset.version": 1} | own, EARLIER_DESIGN | VERSION_1_LAYERS
    request = as_request(data, own, out, options)
    if config is None:
        design = Design(request, str(out / "cache"), kept)
        settings, dataset = design.settings(model), design.dataset
    else:
        file = find_config(str(config))
        model, settings = file.stem, dict(flatten(read_settings(file))) | locate(request) | own
        dataset = load(resolved := resolve(settings), parsed=parse_request(request, resolved))
    settings = {"train.auto_resume": True} | settings | later | {"out_dir": str(out)}
    settings["train.enable_ckpt"] = True
    file = out / "configs" / f"{name or f'{model}-{digest(settings, dataset.fingerprint)}'}.yaml"
    plans = plan_runs(
        file, repeated(resolve_experiment(file, settings=settings), 1), dataset=dataset
    )
    if unfinished(plans) or not file.exists():  # With these files, the commands open the run too.
        replace_file(file, config_text(settings, "From graphgps_ext.train."))
    if request.given is not None:
        request.given.store()
    with passing_signals_on():
        train_plans(plans, ThisProcess("bar"))
    return TrainedRun(plans[0].folder.path)


def compare_all(
    request: comparison.Request, out: str | Path | None, jobs: int | None
) -> Comparison:
    if out is None:
        settings, parsed = data_settings(request)
        content = load(resolve(settings | request.settings), parsed=parsed).fingerprint
        terms = digest(replace(request, minutes=1), content)  # More minutes go on in that folder.
        out = Path("results", f"{Path(request.data).stem}-compare-{terms}")
    with passing_signals_on():
        return Comparison(comparison.compare(request, Path(out), jobs))


def as_request(
    data: Any, settings: Mapping[str, Any], out: Path, options: dict[str, Any]
) -> comparison.Request:
    for name in options:
        check_choice("option", name, [*sorted(OPTIONS), "label"])
    label = options.pop("label", None) or []
    if isinstance(nodes := options.get("nodes"), (str, Path)):
        options["nodes"] = str(nodes)
    elif nodes is not None:
        raise InputError("`nodes` is a path. Give two DataFrames as a pair: (nodes, edges).")
    if numbered := numbered_categories(data):
        options["categorical"] = [*(options.get("categorical") or ()), *numbered]
    if not isinstance(data, (str, Path)):
        options["given"] = given_text(data, out / "data") or given_graphs(data, out / "data")
        data = options["given"].path
    labels = [label] if isinstance(label, str) else list(label)
    return comparison.Request(str(data), labels, settings=plain_settings(settings), **options)


def plain_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert paths, tuples and NumPy numbers to the types that YAML has."""

    def plain(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [plain(entry) for entry in value]
        return str(value) if isinstance(value, Path) else getattr(value, "tolist", lambda: value)()

    return {key: plain(value) for key, value in flatten(given)}


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:8]
