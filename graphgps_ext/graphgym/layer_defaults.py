"""Defaults of the pipeline that a selected layer changes, where the config does not set them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import wraps
from typing import Any

from torch_geometric.graphgym.config import cfg
from yacs.config import CfgNode

from graphgps_ext.config_files import assign, flatten
from graphgps_ext.graphgym.registry import LAYERS, selections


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
        if changed:
            listed = ", ".join(f"{key} {value}" for key, value in changed.items())
            lines.append(f"{name} changes defaults that the config does not set: {listed}.")
    return lines


def announce_layer_defaults(given: Collection[str]) -> None:
    """Apply them, and print what has changed."""
    for line in apply_layer_defaults(given):
        print(line)


def follow_merges() -> None:
    """Apply the layers' defaults when GraphGym's `load_cfg`, or a fork's, has filled `cfg`.

    It merges a file and then the command line. Afterwards, nothing shows which keys they had.
    """
    given: set[str] = set()

    def after_file(other: CfgNode) -> None:
        given.update(key for key, _ in flatten(other))

    def after_command_line(words: Sequence[str]) -> None:
        announce_layer_defaults({*given, *words[::2]})
        given.clear()

    call_after("merge_from_other_cfg", after_file)
    call_after("merge_from_list", after_command_line)


def call_after(method: str, act: Callable[[Any], None]) -> None:
    merge = getattr(CfgNode, method)

    @wraps(merge)
    def merge_and_act(config: CfgNode, settings: Any) -> None:
        merge(config, settings)
        if config is cfg:
            act(settings)

    setattr(CfgNode, method, merge_and_act)
