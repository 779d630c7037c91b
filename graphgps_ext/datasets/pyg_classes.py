"""Any other class of `torch_geometric.datasets`, as `dataset.format PyG-<class>`."""

from __future__ import annotations

from inspect import signature
from pathlib import Path
from typing import Any

from torch_geometric import datasets

from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.download_errors import with_plain_errors
from graphgps_ext.datasets.fingerprints import content_digest
from graphgps_ext.datasets.user_files.graphs import UserGraphs
from graphgps_ext.datasets.user_files.saved import from_objects
from graphgps_ext.errors import InputError


def find_class(format_name: str) -> type | None:
    classes = {f"pyg-{name.lower()}": kind for name, kind in vars(datasets).items()}
    return kind if isinstance(kind := classes.get(format_name.lower()), type) else None


def load_class(kind: type, name: str, directory: Path) -> UserGraphs:
    """Load a class's graphs, with its parts joined in the order train, val, test.

    Some classes give the same graphs for every `split`, and so have no standard split.
    """
    offered = {"root": str(directory / kind.__name__), "name": name}
    offered_flags = {"use_node_attr": True, "use_edge_attr": True, "subset": name == "subset"}
    accepted = signature(kind).parameters
    options: dict[str, Any] = {k: v for k, v in (offered | offered_flags).items() if k in accepted}
    build = with_plain_errors(kind) if "root" in accepted else kind
    title = f"PyG's {kind.__name__}"
    try:
        if getattr(accepted.get("split"), "default", None) != "train":
            return from_objects(build(**options), title)
        parts = [list(build(**options, split=split)) for split in SPLITS]
    except (AssertionError, KeyError, TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{title} cannot be made with dataset.name '{name}': {error!r}") from None
    distinct = list({content_digest(part): part for part in parts}.values())
    if len(distinct) < len(parts):
        return from_objects([graph for part in distinct for graph in part], title)
    graphs = from_objects([graph for part in parts for graph in part], title)
    numbers = iter(range(len(graphs)))
    graphs.split_idxs = [[next(numbers) for _ in part] for part in parts]
    return graphs
