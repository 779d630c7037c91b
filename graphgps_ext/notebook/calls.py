"""The notebook's calls, which pass a request or a config to the code of a command."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from graphgps_ext import comparison, runner
from graphgps_ext.comparison.contenders import CONTENDERS
from graphgps_ext.comparison.design import Design
from graphgps_ext.comparison.inference import data_settings, locate
from graphgps_ext.config_files import config_text, find_config, flatten, read_settings
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.files import replace_file
from graphgps_ext.notebook.isolation import isolated
from graphgps_ext.notebook.objects import as_path, numbered_categories
from graphgps_ext.notebook.outcomes import Comparison, TrainedRun
from graphgps_ext.pipeline.configure import check_and_complete, configure, configure_with, plan_runs
from graphgps_ext.pipeline.loading import load_source
from graphgps_ext.pipeline.sources import remembering
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.claiming import experiment_folder
from graphgps_ext.runner.recording.progress import showing_bars

OPTIONS = {field.name for field in fields(comparison.Request)} - {"data", "labels", "settings"}
UNHURRIED = 1000  # minutes, in which only a graph of millions of edges is cut into parts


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
    if name is not None and has_version_1_data(out / name):
        own.setdefault("dataset.version", 1)
    request = as_request(data, own, out, {"minutes": UNHURRIED} | options)
    with isolated(), remembering({}), showing_bars():
        if config is None:
            design = Design(request, str(out / "cache"))
            settings, content = design.settings(model), design.fingerprint
        else:
            path = find_config(str(config))
            settings = dict(flatten(read_settings(path))) | locate(request) | own
            model, content = path.stem, fingerprint(settings)
        settings = {"train.auto_resume": True} | settings | later | {"out_dir": str(out)}
        settings["train.enable_ckpt"] = True
        path = out / "configs" / f"{name or f'{model}-{digest(settings, content)}'}.yaml"
        train_as(path, config_text(settings, "From graphgps_ext.train."))
        configure(path, [])
        return TrainedRun(experiment_folder(path).run(plan_runs(1)[0].name).path)


def has_version_1_data(experiment: Path) -> bool:
    stored = RunFolder(experiment).config
    return bool(stored) and stored.get("dataset.version", 1) == 1


def train_as(path: Path, config: bytes) -> None:
    """Train from a config that is stored in `path`. A refused call leaves an earlier one there."""
    earlier = path.read_bytes() if path.exists() else config
    replace_file(path, config)
    try:
        runner.train(str(path))
    except InputError:
        replace_file(path, earlier)
        raise


def compare_all(
    data: Any,
    given: Mapping[str, Any],
    out: str | Path | None,
    jobs: int | None,
    options: dict[str, Any],
) -> Comparison:
    request = as_request(data, plain_settings(given), Path(out or "results"), options)
    with isolated():
        if out is None:
            content = fingerprint(data_settings(request) | request.settings)
            out = Path("results", f"{Path(request.data).stem}-compare-{digest(request, content)}")
        return Comparison(comparison.compare(request, Path(out), jobs))


def inspect_data(data: Any, given: Mapping[str, Any], options: dict[str, Any]) -> None:
    with isolated(), tempfile.TemporaryDirectory() as folder:
        comparison.inspect(as_request(data, plain_settings(given), Path(folder), options))


def as_request(
    data: Any, settings: dict[str, Any], out: Path, options: dict[str, Any]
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
    place = data if isinstance(data, str) else as_path(data, out / "data")
    labels = [label] if isinstance(label, str) else list(label)
    return comparison.Request(str(place), labels, settings=settings, **options)


def plain_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """YAML has no paths, tuples or NumPy numbers."""

    def plain(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [plain(entry) for entry in value]
        return str(value) if isinstance(value, Path) else getattr(value, "tolist", lambda: value)()

    return {key: plain(value) for key, value in flatten(given)}


def fingerprint(settings: dict[str, Any]) -> str:
    """Read the data that some settings describe, and return its fingerprint."""
    configure_with(settings)
    check_and_complete()
    return load_source().fingerprint


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:8]
