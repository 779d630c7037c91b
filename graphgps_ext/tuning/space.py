"""A search space, from its YAML file to a trial's overrides. `docs/analysis.md` has the form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import read_settings
from graphgps_ext.errors import InputError, check_choice

RANGE_FIELDS = ("low", "high", "step", "log")
CORNERS = 12
# Scores are comparable only while these stay the same.
MEASURE = (
    *("seed", "run_multiple_splits", "metric_", "name_tag", "out_dir", "round"),
    *("dataset.split", "dataset.name", "dataset.format", "dataset.dir"),
    *("dataset.task", "dataset.columns.label"),
)


@dataclass
class Dimension:
    """The values of one key or, with `branches`, a choice between named spaces."""

    name: str
    values: BaseDistribution
    branches: Mapping[str, Space] | None = None


Space = list[Dimension]


class Origin(NamedTuple):
    file: str
    config: Config  # what the space varies


def read_space(path: Path, config: Config) -> Space:
    """Read a space, and check that `config` takes each of its keys and values."""
    space = list(dimensions(read_settings(path), Origin(str(path), config)))
    if not space:
        raise InputError(f"{path} names no key to search.")
    searched_keys(space, path)
    return space


def searched_keys(space: Space, path: Path) -> set[str]:
    """List the keys of a space, and refuse one that a trial could draw twice."""
    keys: set[str] = set()
    for dimension in space:
        branches = (dimension.branches or {}).values()
        own = {dimension.name}.union(*(searched_keys(branch, path) for branch in branches))
        if twice := keys & own:
            raise InputError(f"'{min(twice)}' is given twice in {path}.")
        keys |= own
    return keys


def dimensions(entries: Mapping[str, Any], source: Origin, group: str = "") -> Iterator[Dimension]:
    for name, entry in entries.items():
        key = f"{group}{name}"
        if key == "gt.dropout" and key not in source.config:
            continue  # The shipped spaces serve forks without GPS layers too.
        if not isinstance(entry, dict):
            yield Dimension(key, choices(key, entry if type(entry) is list else [entry], source))
        elif "one_of" in entry:
            yield alternatives(key, entry, source, group)
        elif entry.keys() & RANGE_FIELDS:
            yield Dimension(key, interval(key, entry, source))
        else:
            yield from dimensions(entry, source, f"{key}.")


def alternatives(name: str, entry: Mapping[str, Any], source: Origin, group: str) -> Dimension:
    options = entry["one_of"]
    is_named = len(entry) == 1 and isinstance(options, dict) and options
    if not is_named or not all(isinstance(option, dict) for option in options.values()):
        raise InputError(
            f"'{name}' in {source.file} must hold one_of alone, and under it named groups of keys."
        )
    branches = {str(label): list(dimensions(options[label], source, group)) for label in options}
    return Dimension(name, CategoricalDistribution(list(branches)), branches)


def choices(key: str, values: list[Any], source: Origin) -> CategoricalDistribution:
    """Check a key's choices, and return them as text, because a study cannot store a list."""
    if not values:
        raise InputError(
            f"'{key}' in {source.file} has no choices. An empty list as a value is [[]]."
        )
    return CategoricalDistribution([str(accepted(key, value, source)) for value in values])


def interval(key: str, entry: Mapping[str, Any], source: Origin) -> BaseDistribution:
    for field in entry:
        check_choice(f"field of '{key}' in {source.file}:", field, RANGE_FIELDS)
    numbers = {field: accepted(key, entry[field], source) for field in entry if field != "log"}
    if not {"low", "high"} <= numbers.keys() or {*map(type, numbers.values())} - {int, float}:
        raise InputError(f"The range of '{key}' in {source.file} needs the numbers low and high.")
    is_whole = type(source.config[key]) is int
    kind = IntDistribution if is_whole else FloatDistribution
    try:
        return kind(**numbers, log=bool(entry.get("log")))
    except ValueError as error:
        raise InputError(f"The range of '{key}' in {source.file}: {error}") from None


def accepted(key: str, value: Any, source: Origin) -> Any:
    if key.startswith(MEASURE):
        raise InputError(f"'{key}' in {source.file} cannot be searched: all trials must share it.")
    return source.config.merged({key: value}, source.file)[key]


def draw(space: Space, trial: Trial, branch: str = "") -> dict[str, str]:
    """Draw a trial's settings. A key has a parameter of its own in each branch."""
    settings: dict[str, str] = {}
    for dimension in space:
        name = branch + dimension.name
        value = suggest(trial, name, dimension.values)
        if dimension.branches:
            settings |= draw(dimension.branches[value], trial, f"{name}={value}/")
        else:
            settings[dimension.name] = value
    return settings


def suggest(trial: Trial, name: str, values: Any) -> str:
    if isinstance(values, CategoricalDistribution):
        return str(trial.suggest_categorical(name, values.choices))
    if isinstance(values, IntDistribution):
        return str(
            trial.suggest_int(name, values.low, values.high, step=values.step, log=values.log)
        )
    number = trial.suggest_float(name, values.low, values.high, step=values.step, log=values.log)
    return f"{number:.4g}"  # More digits would only clutter the tuned config.


def probes(space: Space) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """Yield each choice and each end of a range, in words, with some trials that have it.

    A value may suit only some of the other keys' values, so those vary among the trials.
    """
    for dimension in space:
        others = [other for other in space if other is not dimension]
        contexts = [corner(others, number) for number in range(CORNERS)]
        for value in outer_values(dimension.values):
            if not dimension.branches:
                yield f"{dimension.name} {value}", [c | {dimension.name: value} for c in contexts]
                continue
            for name, inner in probes(dimension.branches[value]):
                yield name, [context | own for context, own in zip(contexts, inner)]


def corner(space: Space, number: int) -> dict[str, str]:
    """Return one of the trials made of choices and ends of ranges."""
    settings: dict[str, str] = {}
    for dimension in space:
        value = Random(f"{dimension.name} {number}").choice(outer_values(dimension.values))
        branches = dimension.branches
        settings |= corner(branches[value], number) if branches else {dimension.name: value}
    return settings


def outer_values(values: Any) -> list[str]:
    is_choice = isinstance(values, CategoricalDistribution)
    return list(map(str, values.choices if is_choice else (values.low, values.high)))
