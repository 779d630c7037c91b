"""`model.max_parameters`: the widest network that fits, in any program that uses GraphGym."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch.nn import Module
from torch_geometric.graphgym import model_builder, register
from yacs.config import CfgNode

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import assign
from graphgps_ext.common.conventions import layer_key
from graphgps_ext.errors import InputError, check_between
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import selected_layers

WIDTH_KEYS = "gnn.dim_inner", "gt.dim_hidden"
NO_BUDGET: dict[str, Any] = {"model.max_parameters": 0, "model.size_like": ""}
WIDEST, LONGEST_GAP = 16_384, 256  # Widths that heads allow lie at most that gap apart.
NEAR_ENOUGH = 0.05
# How networks refuse a width, such as one that their heads do not divide.
REFUSALS = AssertionError, RuntimeError, ValueError
Build = Callable[[], Module]


class SizedNetworks:
    """Stands in for the registry in `create_model`, and fits the width before it builds."""

    def __getitem__(self, name: str) -> Callable[..., Module]:
        def build(*args: Any, **kwargs: Any) -> Module:
            network = partial(register.network_dict[name], *args, **kwargs)
            budget = cfg.model.get("max_parameters", 0), cfg.model.get("size_like", "")
            if any(budget):
                print(fit_width(network, *budget), flush=True)
                cfg.model.size_like = ""  # The next seed would measure it at the new width.
            return network()

        return build


def adapt_model_builder() -> None:
    model_builder.network_dict = SizedNetworks()


class NotingKeys(CfgNode):
    """A group of keys that adds those that are read to a set."""

    def __init__(self, settings: Mapping[str, Any], read: set[str]) -> None:
        super().__init__()
        self.__dict__["read"] = read
        self.update(settings)

    def __getitem__(self, key: str) -> Any:
        self.__dict__["read"].add(key)
        return super().__getitem__(key)


def fit_width(build: Build, budget: int, size_like: str) -> str:
    """Set the widths in `cfg` to the widest that fit the budget, and return a line that says so.

    A budget of 0 stands for the size of the network with the layer `size_like`. That size may be
    passed, if the widest that fits is far below it and the next width is nearer.
    """
    is_limit = bool(budget)
    check_between(0, 10**10, **{"model.max_parameters": budget})
    keys = [*selected_layers()]
    own_key = keys[0] if len(keys) == 1 else layer_key(Config(cfg))
    budget = budget or count_with(build, {own_key: size_like})
    errors, read = list[Exception](), set[str]()

    @cache
    def size(width: int) -> int | None:
        gt = {"gt": NotingKeys({**cfg.gt, "dim_hidden": width}, read)} if "gt" in cfg else {}
        try:
            with changed({"gnn.dim_inner": width}, gt):
                count = count_built(build)
        except REFUSALS as error:
            errors.append(error)
            return None
        # Some networks take any width, and fail only when they are called.
        return None if "n_heads" in read and width % cfg.gt.n_heads else count

    def allowed(start: int, stop: int) -> int | None:
        return next((width for width in range(start, stop) if size(width)), None)

    if (low := allowed(2, 2 * LONGEST_GAP)) is None:
        raise errors[-1]
    if (least := size(low) or 0) > budget:
        raise InputError(
            f"Even at the width {low} this network has {least:,} parameters, and the budget is "
            f"{budget:,}. Raise model.max_parameters, or take fewer layers."
        )
    high = WIDEST + 1  # No width from here on fits.
    while low + 1 < high:
        middle = min(2 * low, (low + high) // 2)
        found = allowed(middle, min(high, middle + LONGEST_GAP))
        low, high = (found, high) if found and (size(found) or 0) <= budget else (low, middle)
    shortfall = budget - (size(low) or 0)
    if not is_limit and shortfall > NEAR_ENOUGH * budget:
        wider = allowed(low + 1, low + LONGEST_GAP)
        low = wider if wider and (size(wider) or 0) - budget < shortfall else low
    for key in WIDTH_KEYS[: 1 + ("dim_hidden" in read)]:
        assign(cfg, key, low, "model.max_parameters")
    aim = f"of at most {budget:,}" if is_limit else f"where {size_like} has {budget:,}"
    return f"Width {low} gives {size(low):,} parameters, {aim}."


def count_with(build: Build, layers: Mapping[str, Any]) -> int:
    """Count the parameters with other layers, and without the defaults that ours have changed."""
    with changed(dict(cfg.share.get("replaced_defaults", [])) | dict(layers)):
        return count_built(build)


def count_built(build: Build) -> int:
    with torch.random.fork_rng(devices=[]):  # The real network starts as it would without this.
        return sum(parameter.numel() for parameter in build().parameters())


@contextmanager
def changed(settings: Mapping[str, Any], groups: Mapping[str, CfgNode] = {}) -> Iterator[None]:
    """Change some keys of `cfg`, and replace whole groups of it, within the block."""
    before = dict(cfg)
    cfg.update({**cfg.clone(), **groups})
    try:
        for key, value in settings.items():
            assign(cfg, key, value, "a trial of widths")
        yield
    finally:
        cfg.update(before)
