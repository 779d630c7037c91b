"""From a YAML file or a mapping, and overrides, to a checked and complete config."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Union

import torch

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import (
    UnknownKeyError,
    flatten,
    merge_overrides,
    merge_settings,
    read_settings,
)
from graphgps_ext.errors import USE_A_HOST, InputError, blaming, pointing_to_a_host
from graphgps_ext.graphgym.layer_defaults import apply_layer_defaults
from graphgps_ext.machine.cores import default_threads
from graphgps_ext.pipeline.config_checks import check_components, check_values
from graphgps_ext.pipeline.fine_tuning import with_pretrained_architecture
from graphgps_ext.pipeline.lending import call_with, completed_by_graphgym, default_settings

ConfigSource = Union[Path, Mapping[str, Any]]
PATHS = "dataset.dir", "dataset.cache_dir", "dataset.split_file"


def resolve(
    source: ConfigSource, overrides: Sequence[str] = (), defaults: Mapping[str, Any] | None = None
) -> Config:
    """Return a checked and complete config. It reads no data.

    Args:
        source: A YAML file, or settings with dotted or nested keys.
        overrides: Pairs of key and value, as on a command line.
        defaults: Dotted keys that hold where neither of those sets them.
    """
    config = read_config(source, overrides, defaults)
    with blaming(source) if isinstance(source, Path) else nullcontext():
        return completed(config)


def read_config(
    source: ConfigSource, overrides: Sequence[str] = (), defaults: Mapping[str, Any] | None = None
) -> Config:
    """Do the first half of `resolve`, which checks only the keys and their types."""
    node, is_file = default_settings(), isinstance(source, Path)
    settings = read_settings(source) if isinstance(source, Path) else source
    node.num_threads = default_threads(node.num_threads)
    merge_settings(node, defaults or {}, "the settings")
    try:
        merge_settings(node, settings, str(source) if is_file else "the settings")
        merge_overrides(node, overrides)
    except UnknownKeyError as error:
        raise InputError(f"{error} {USE_A_HOST}") from None
    given = [*dict(flatten(settings)), *overrides[::2]]
    notes, config = call_with(
        Config(node), partial(apply_layer_defaults, [*given, *(defaults or {})])
    )
    config |= {"share.states_task": "dataset.task_type" in given, "share.notes": notes}
    with pointing_to_a_host():  # Its checkpoints have other names for the weights.
        return with_pretrained_architecture(config) if config.pretrained.dir else config


def completed(config: Config) -> Config:
    """Do the second half of `resolve`: check the values, and fill in those that others imply."""
    check_values(config)
    data = config.dataset
    # With absolute paths, a stored config works from any folder.
    implied = {key: config[key] and str(Path(config[key]).expanduser().absolute()) for key in PATHS}
    implied["gnn.layers_post_mp"] = max(config.gnn.layers_post_mp, 1)
    implied["dataset.transductive"] = data.transductive and data.task == "node"
    if data.preprocess is None:  # A benchmark's protocol takes its features as they are.
        implied["dataset.preprocess"] = data.format.lower() == "files"
    if data.task == "link_pred":
        implied |= {"gnn.head": "inductive_edge", "dataset.split_mode": "random"}
    check_components(config := completed_by_graphgym(config | implied))
    return config


def with_device(config: Config) -> Config:
    """Settle `accelerator` for this machine."""
    if config.accelerator == "cuda" and not torch.cuda.is_available():
        raise InputError("accelerator is cuda, but torch sees no GPU.")
    if config.accelerator == "auto":
        config |= {"accelerator": "cuda" if torch.cuda.is_available() else "cpu"}
    if config.train.deterministic and config.accelerator == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Read when cuBLAS starts.
    return config
