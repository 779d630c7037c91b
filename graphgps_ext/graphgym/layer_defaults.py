"""Defaults of the pipeline that a selected layer changes, where the config does not set them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from torch_geometric.graphgym import register
from yacs.config import CfgNode

from graphgps_ext.common.config_files import assign, flatten
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import LAYERS, selections

_given: set[str] = set()  # the keys that a host has merged into `cfg` since `set_cfg`


def apply_layer_defaults(given: Collection[str]) -> list[str]:
    """Change them in `cfg`, but for the `given` keys. Return a line for each layer that did."""
    lines = []
    for name in dict.fromkeys(name for _, name in selections()):
        current = dict(flatten(cfg))
        changed = {
            key: value
            for key, value in LAYERS[name].defaults().items()
            if key not in given and current.get(key, value) != value
        }
        for key, value in changed.items():
            assign(cfg, key, value, f"the defaults of {name}")
            cfg.share.setdefault("replaced_defaults", []).append([key, current[key]])
        if changed:
            listed = ", ".join(f"{key} {value}" for key, value in changed.items())
            lines.append(f"{name} changes defaults that the config does not set: {listed}.")
    return lines


def announce_layer_defaults(keys: Collection[str]) -> None:
    """Apply them in a host whose config has set these keys too, and print what has changed."""
    _given.update(keys)
    for line in apply_layer_defaults(_given):
        print(line)


def follow_merges() -> None:
    """Apply the layers' defaults when GraphGym's `load_cfg`, or a fork's, has filled `cfg`.

    It merges a file and then the command line. Afterwards, nothing shows which keys they had.
    """
    register.config_dict["graphgps_ext.given"] = forget_given
    call_after("merge_from_other_cfg", lambda other: _given.update(dict(flatten(other))))
    call_after("merge_from_list", lambda words: announce_layer_defaults(words[::2]))


def forget_given(config: CfgNode) -> None:
    if config is cfg:
        _given.clear()


def call_after(method: str, act: Callable[[Any], None]) -> None:
    merge = getattr(CfgNode, method)

    @wraps(merge)
    def merge_and_act(config: CfgNode, settings: Any) -> None:
        merge(config, settings)
        if config is cfg:
            act(settings)

    setattr(CfgNode, method, merge_and_act)
