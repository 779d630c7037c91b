"""Reading YAML files and overrides, with errors that say what to type."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from yacs.config import CfgNode

from graphgps_ext.errors import InputError, suggestion

KINDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list such as [1, 2]",
    tuple: "a list such as [1, 2]",
}


class UnknownKeyError(InputError):
    def __init__(self, key: str, source: str, config: CfgNode) -> None:
        known = [name for name, _ in flatten(config)]
        hint = suggestion(key, known)
        if not hint.startswith("Did you mean"):
            hint = "No key has a similar name."
        super().__init__(f"Unknown config key '{key}' in {source}. {hint}")
        self.key = key


def shipped_configs(
    groups: Sequence[str] = ("demo", "long_range", "lrgb", "node", "real"),
) -> dict[str, Path]:
    """List the shipped files by names such as node/minesweeper-ALS."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    paths = sorted(path for group in groups for path in folder.glob(f"{group}/*.yaml"))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def find_config(name: str) -> Path:
    return find_file(name, shipped_configs(), "config")


def find_space(name: str) -> Path:
    return find_file(name, shipped_configs(["spaces"]), "search space")


def find_file(name: str, shipped: Mapping[str, Path], kind: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    short_name = name.removeprefix("configs/").removesuffix(".yaml")
    if short_name not in shipped:
        raise InputError(
            f"'{name}' is neither a file nor a shipped {kind}. {suggestion(short_name, shipped)}"
        )
    return shipped[short_name]


def merge_config(config: CfgNode, path: Path, overrides: Sequence[str]) -> None:
    """Merge a file, then pairs of key and value."""
    merge_settings(config, read_settings(path), str(path))
    merge_overrides(config, overrides)


def merge_settings(config: CfgNode, settings: Mapping[str, Any], source: str) -> None:
    """Merge dotted or nested keys. `source` says in an error where they come from."""
    for key, value in flatten(settings):
        assign(config, key, value, source)


def given_keys(path: Path, overrides: Sequence[str]) -> list[str]:
    return [*dict(flatten(read_settings(path))), *overrides[::2]]


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold lines of 'key: value'.")
    return settings


def merge_overrides(config: CfgNode, overrides: Sequence[str]) -> None:
    merge_settings(config, pairs(overrides), "the command line")


def pairs(overrides: Sequence[str]) -> dict[str, str]:
    if len(overrides) % 2:
        raise InputError(f"Overrides come in pairs of key and value, unlike: {' '.join(overrides)}")
    return dict(zip(overrides[::2], overrides[1::2]))


def as_settings(overrides: Sequence[str]) -> dict[str, Any]:
    return {key: CfgNode._decode_cfg_value(value) for key, value in pairs(overrides).items()}


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Turn dotted keys into nested ones, undoing `flatten`."""
    tree: dict[str, Any] = {}
    for key, value in settings.items():
        *groups, name = key.split(".")
        reduce(lambda node, group: node.setdefault(group, {}), groups, tree)[name] = value
    return tree


def config_text(settings: Mapping[str, Any], title: str) -> bytes:
    """Return a YAML file of dotted keys, under a comment of one line."""
    body = yaml.safe_dump(nested(settings), sort_keys=False, allow_unicode=True)
    return f"# {' '.join(title.split())}\n{body}".encode()


def assign(config: CfgNode, key: str, value: Any, source: str) -> None:
    *groups, name = key.split(".")
    node = config
    for group in groups:
        if group not in node and node.is_new_allowed():
            node[group] = CfgNode(new_allowed=True)
        node = node.get(group)
        if not isinstance(node, CfgNode):
            raise UnknownKeyError(key, source, config)
    if name not in node and not node.is_new_allowed():
        raise UnknownKeyError(key, source, config)
    if isinstance(node.get(name), CfgNode):
        if value is not None:
            raise InputError(f"'{key}' in {source} is a group of keys, and takes no value itself.")
    else:
        node[name] = convert(value, node.get(name), f"'{key}' in {source}")


def convert(given: Any, current: Any, place: str) -> Any:
    """Return `given` as the type of the value that it replaces."""
    value, kind = CfgNode._decode_cfg_value(given), type(current)
    if (current is None or kind is bool) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if current is None or type(value) is kind or (value is None and kind is str):
        return value
    if kind is str and not isinstance(given, list):
        return str(given)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if (kind, type(value)) in ((float, int), (list, tuple), (tuple, list)):
        return kind(value)
    raise InputError(f"{place} must be {KINDS[kind]}, not {given!r}.")
