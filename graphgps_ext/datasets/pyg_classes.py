"""Any other class of `torch_geometric.datasets`, as `dataset.format PyG-<class>`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import numpy as np
from torch_geometric import datasets
from torch_geometric.data import Data

from graphgps_ext.datasets.download_errors import with_plain_errors
from graphgps_ext.datasets.fingerprints import content_digest
from graphgps_ext.datasets.splits import OWN_STREAM
from graphgps_ext.datasets.user_files.graphs import UserGraphs
from graphgps_ext.datasets.user_files.meaning.objects import from_objects
from graphgps_ext.errors import InputError

REFUSALS = AssertionError, KeyError, TypeError, ValueError  # of an argument, by PyG's classes


def find_class(format_name: str) -> type | None:
    classes = {f"pyg-{name.lower()}": kind for name, kind in vars(datasets).items()}
    return kind if isinstance(kind := classes.get(format_name.lower()), type) else None


def load_class(kind: type, name: str, directory: Path, joins_parts: bool = True) -> UserGraphs:
    """Load a class's graphs, with the parts of its own split joined in the order train, val, test.

    Without `joins_parts`, as in release 0.1, that is done only where `split` is "train" by default.
    """
    offered = {"root": str(directory / kind.__name__), "name": name}
    offered_flags = {"use_node_attr": True, "use_edge_attr": True, "subset": name == "subset"}
    accepted = signature(kind).parameters
    options: dict[str, Any] = {k: v for k, v in (offered | offered_flags).items() if k in accepted}
    build = partial(with_plain_errors(kind) if "root" in accepted else kind, **options)
    title, split = f"PyG's {kind.__name__}", getattr(accepted.get("split"), "default", "")
    try:
        if split == "train" or (joins_parts and split in (None, Parameter.empty)):
            parts = [list(build(split="train")), validation_part(build), list(build(split="test"))]
        elif joins_parts and "train" in accepted:
            parts = [list(build(train=True)), [], list(build(train=False))]
        else:
            return from_objects(build(), title)
    except REFUSALS as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{title} cannot be made with dataset.name '{name}': {error!r}") from None
    return joined(parts, title)


def validation_part(build: Callable[..., Any]) -> list[Data]:
    for spelling in "val", "valid", "validation":
        try:
            return list(build(split=spelling))
        except REFUSALS as error:
            if isinstance(error, InputError):
                raise
    return []


def joined(parts: list[list[Data]], title: str) -> UserGraphs:
    """Join a set's parts. One that has no validation part gets a tenth of the training part."""
    train, val, test = parts
    digests = [content_digest(part) for part in parts]
    if digests[0] == digests[2]:  # The class ignores `split`.
        return from_objects(train, title)
    val = [] if digests[1] in digests[::2] else val
    graphs = from_objects([*train, *val, *test], title)
    ends = np.cumsum([0, len(train), len(val), len(test)]).tolist()
    graphs.split_idxs = [list(range(*pair)) for pair in zip(ends, ends[1:])]
    if not val:
        order = np.random.default_rng([0, 0, OWN_STREAM]).permutation(len(train))
        graphs.split_idxs[1::-1] = [
            sorted(p.tolist()) for p in np.split(order, [-(-len(train) // 10)])
        ]
        graphs.notes.append("The set has no validation part, so a tenth of its training part is.")
    return graphs
