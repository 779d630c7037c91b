"""A config as a value."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from yacs.config import CfgNode

from graphgps_ext.common.config_files import flatten, merge_settings, nested


class Config(Mapping[str, Any]):
    """Settings that cannot be changed, as a mapping of dotted keys.

    `config["gnn.dim_inner"]` and `config.gnn.dim_inner` read the same value, and
    `config | {"seed": 1}` is a new config.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        vars(self)["_values"] = dict(flatten(settings))

    def __getitem__(self, key: str) -> Any:
        return copy.copy(self._values[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getattr__(self, name: str) -> Any:
        values, start = vars(self).get("_values", {}), f"{name}."
        if name in values:
            return self[name]
        if group := {key[len(start) :]: values[key] for key in values if key.startswith(start)}:
            return vars(self).setdefault(name, Config(group))
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A config cannot be changed. Use config | {{{name!r}: ...}}.")

    def __or__(self, changes: Mapping[str, Any]) -> Config:
        return Config({**self._values, **changes})

    def merged(self, settings: Mapping[str, Any], source: str = "the settings") -> Config:
        """Return a config with a user's settings, after checking their keys and their types."""
        merge_settings(node := CfgNode(nested(self)), settings, source)
        return Config(node)

    @cached_property
    def as_node(self) -> CfgNode:
        """A copy in the form that GraphGym takes."""
        return CfgNode(nested(self))
