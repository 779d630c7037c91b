"""Write the shipped configs from table.ini. Users need whole files, which repeat one another."""

from __future__ import annotations

from collections.abc import Iterator
from configparser import ConfigParser
from pathlib import Path
from typing import Any

from graphgps_ext.common.config_files import nested

FOLDER = Path(__file__).parent
ORDER = (
    *("metric_", "round", "num_workers", "wandb", "dataset", "posenc_"),
    *("model", "gt", "gnn", "train", "val", "optim"),
)


def config_texts() -> dict[Path, str]:
    """Return the text of each config that the table describes."""
    table = ConfigParser(delimiters="=", interpolation=None)
    table.optionxform = str  # Keys keep their letter case.
    table.read_string((FOLDER / "table.ini").read_text("utf-8"))
    texts = {}
    for name in (name for name in table.sections() if name.endswith(".yaml")):
        own = dict(table[name])
        title, parts = own.pop("title"), own.pop("uses").split(", ")
        settings = {key: value for part in parts for key, value in table[part].items()} | own
        comments = [f"# {line}" for line in title.splitlines()]
        tree = nested(dict(sorted(settings.items(), key=place)))
        texts[FOLDER / name] = "\n".join([*comments, *yaml_lines(tree), ""])
    return texts


def place(entry: tuple[str, str]) -> tuple[int, int]:
    """Sort the groups of keys into their usual order, and a group's own keys before its groups."""
    return [entry[0].startswith(group) for group in ORDER].index(True), entry[0].count(".")


def yaml_lines(tree: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from yaml_lines(value, f"{indent}  ")
        else:
            yield f"{indent}{key}: {value}"


if __name__ == "__main__":
    for path, text in config_texts().items():
        path.write_text(text, "utf-8")
