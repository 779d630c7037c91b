"""From version 1 of runs, checkpoints and studies, which release 0.1 wrote, to today's.

The migration writes out each setting whose default has changed since, with the value that it had.
No stored file is touched.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.user_files import as_graphs
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules, Tables
from graphgps_ext.pipeline.lending import default_settings
from graphgps_ext.pipeline.sources import parse_files, table_columns

VERSION_1_LAYERS = {
    "gnn.hoga.residual": False,
    "gnn.alsplus.version": 1,
    "gnn.alsplus.heads": 1,
    "gnn.alsplus.min_alpha": 0.01,
}
VERSION_1_DEFAULTS: dict[str, Any] = {
    "dataset.version": 1,
    "dataset.split_seed": None,
    "dataset.to_undirected": False,
    "dataset.preprocess": None,
    "dataset.columns.categorical": None,
    **VERSION_1_LAYERS,
    "metric_best": "auto",
}
CHOICES = "dataset.to_undirected", "gnn.hoga.residual", "gnn.alsplus.heads", "gnn.alsplus.min_alpha"


def is_version_1(config: Mapping[str, Any]) -> bool:
    return "dataset.version" not in config


def kept_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a migrated experiment keeps wherever its user's config is silent."""
    if config["dataset.version"] != 1:
        return {}
    kept = {key: config[key] for key in VERSION_1_DEFAULTS}
    # Any other value of these was the user's own choice, which a config must go on making.
    usual = {key: VERSION_1_DEFAULTS[key] for key in CHOICES} | {"metric_best": "accuracy"}
    return {key: value for key, value in kept.items() if usual.get(key, value) == value}


def migrate_config(
    stored: Mapping[str, Any], about: Mapping[str, Any] | None = None, now: Config | None = None
) -> Config:
    """Migrate a stored config.

    Args:
        stored: Its settings, by dotted keys.
        about: What its run's checkpoint has under `graphgps_ext`.
        now: A config of today for the same data, which is read if there is no checkpoint.
    """
    if not is_version_1(stored):
        return Config(stored)
    config = VERSION_1_DEFAULTS | dict(stored)
    if about is None:
        if config["dataset.preprocess"] is None and now is not None:
            config["dataset.preprocess"] = was_preprocessed(now)
        return Config(config)
    schema, final = about["schema"], checkpoint_config(about)
    encodings = schema.get("encodings", {}).values()
    if config["dataset.preprocess"] is None:
        config["dataset.preprocess"] = bool(encodings or schema.get("has_molecules"))
    # Numbered classes were named if the files had other names than nodes.csv and edges.csv.
    is_plain = not any(one["kinds"] or one["flagged"] for one in encodings)
    if encodings and is_plain and schema["classes"] and not config["dataset.preprocess"]:
        config["dataset.columns.categorical"] = schema["labels"]
    # A part that lacked one of two classes turned the default from AUC to accuracy.
    if final["share.dim_out"] == 2 and final["metric_best"] == "accuracy":
        config["metric_best"] = "accuracy"
    return Config(config)


def migrate_checkpoint(state: dict[str, Any]) -> dict[str, Any]:
    about = state["graphgps_ext"]
    if about["format_version"] > 1:
        return state
    config = migrate_config(checkpoint_config(about), about).as_node.dump()
    # One that names no back end is from a GPU's plain torch, or from a CPU.
    return state | {"graphgps_ext": {"backend": "portable"} | about | {"config": config}}


def study_record(folder: Path, now: Config) -> dict[str, Any]:
    """Return the migrated record of the study in `folder`, if any. `now` describes its data."""
    journal, record = folder / "study.jsonl", {}
    for line in journal.read_bytes().splitlines() if journal.exists() else ():
        with suppress(ValueError, KeyError):  # Optuna writes other lines too, and a kill tears one.
            record = json.loads(line)["user_attr"]["graphgps_ext"]
    if record.get("format_version") != 1:
        return record
    kept = kept_settings(migrate_config(record["terms"], now=now))
    titles = [path.read_text("utf-8").partition("\n")[0] for path in folder.glob("*-tuned.yaml")]
    if "metric_best" not in record["terms"] and any("val accuracy" in title for title in titles):
        kept["metric_best"] = "accuracy"
    # Its terms list the keys that differ from their defaults.
    return {"format_version": 2, "terms": record["terms"] | without_defaults(kept), "kept": kept}


def checkpoint_config(about: Mapping[str, Any]) -> Config:
    return Config(yaml.safe_load(about["config"]))


def was_preprocessed(config: Config) -> bool:
    """Tell whether version 1 preprocessed this data: all text files but plain nodes and edges."""
    if config.dataset.format.lower() != "files":
        return False
    columns = replace(table_columns(config), screens=False)
    parsed = parse_files(config, columns)
    if not isinstance(parsed, Tables):
        return isinstance(parsed, Molecules)
    return not (parsed.has_usual_names and as_graphs(parsed, columns).is_plain)


def without_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out those of some dotted keys that have their default values."""
    defaults = Config(default_settings())
    return {key: value for key, value in settings.items() if value != defaults.get(key)}
