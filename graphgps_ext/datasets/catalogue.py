"""The data sets of the papers and of LRGB, under the names and folders that GraphGPS uses."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from torch_geometric import datasets

from graphgps_ext.common.compat import require
from graphgps_ext.datasets import lrgb
from graphgps_ext.datasets.cache import FOLDER
from graphgps_ext.datasets.download_errors import with_plain_errors
from graphgps_ext.datasets.generated import chains, rings
from graphgps_ext.datasets.long_range import BENCHMARKS, load_generated
from graphgps_ext.datasets.ogb import MOLECULES, OGBMolecules, OGBNodeDataset
from graphgps_ext.datasets.pyg_classes import find_class, load_class
from graphgps_ext.datasets.real_networks import REAL_BENCHMARKS, real_benchmark
from graphgps_ext.errors import InputError, spelling


class Family(NamedTuple):
    dataset: Any  # None, where an old PyG lacks it.
    names: tuple[str, ...]
    folder: str
    oldest_pyg: str


def _pyg(kind: str, *names: str, oldest_pyg: str = "2.0") -> tuple[str, Family]:
    return f"PyG-{kind}", Family(getattr(datasets, kind, None), names, kind, oldest_pyg)


FAMILIES = dict(
    [
        _pyg("Planetoid", "Cora", "CiteSeer", "PubMed"),
        _pyg("Amazon", "Computers", "Photo"),
        _pyg("Coauthor", "CS", "Physics"),
        _pyg("WikiCS", "WikiCS"),
        _pyg("Actor", "Actor"),
        _pyg(
            "HeterophilousGraphDataset",
            *("Roman-empire", "Amazon-ratings", "Minesweeper", "Tolokers", "Questions"),
            oldest_pyg="2.4",  # Before, it has each edge in one direction only.
        ),
        ("OGB", Family(OGBNodeDataset, ("ogbn-arxiv", "ogbn-products"), "", oldest_pyg="2.4")),
    ]
)
GENERATED = {"chains": lambda: [chains()], "rings": rings}
NODE_SETS = [(key, name) for key, family in FAMILIES.items() for name in family.names]
ENTRIES = [
    *NODE_SETS,
    *lrgb.TASKS,
    *(("OGB", name) for name in MOLECULES),
    *(("generated", name) for name in (*GENERATED, *BENCHMARKS)),
    *((key, name) for key, one in REAL_BENCHMARKS.items() for name in one.known_names),
]


def identify(format_name: str, name: str) -> tuple[str, str]:
    """Return the catalogue's spelling of both.

    Letter case is free, and `PyG` finds any node set.
    """
    entries = [*ENTRIES, *(("PyG", name) for _, name in NODE_SETS)]
    if (kind := find_class(format_name)) and f"PyG-{kind.__name__}" not in FAMILIES:
        return f"PyG-{kind.__name__}", name
    format_name = spelling("dataset.format", format_name, list(dict(entries)))
    names = [name for key, name in entries if key == format_name]
    if len(names) == 1 and name == "none":  # GraphGPS leaves Actor unnamed.
        name = names[0]
    return format_name, spelling("dataset.name", name, names)


def load_benchmark(format_name: str, name: str, directory: str, joins_parts: bool = True) -> Any:
    """Return a sequence of graphs. `load_class` explains `joins_parts`."""
    root = Path(directory).expanduser()
    if real := real_benchmark(format_name):
        return real.load(name, root, [root / FOLDER])
    format_name, name = identify(format_name, name)
    if format_name == "generated":
        return GENERATED[name]() if name in GENERATED else load_generated(name, [root / FOLDER])
    try:
        if format_name not in FAMILIES and (kind := find_class(format_name)):
            return load_class(kind, name, root, joins_parts)
        if name in MOLECULES:
            require(name, {"torch-geometric": "2.4"})
            return with_plain_errors(OGBMolecules)(str(root), name)
        if (format_name, name) in lrgb.TASKS:
            return lrgb.LRGB(root / "LRGBDataset", lrgb.TASKS[format_name, name])
        family = next(family for family in FAMILIES.values() if name in family.names)
        require(name, {"torch-geometric": family.oldest_pyg})
        options: dict[str, Any] = {"name": name} if len(family.names) > 1 else {}
        if name == "WikiCS":
            options["is_undirected"] = True
        return with_plain_errors(family.dataset)(str(root / family.folder), **options)
    except OSError as error:
        raise InputError(f"Cannot use {root} for {name}: {error}. Check dataset.dir.") from error
