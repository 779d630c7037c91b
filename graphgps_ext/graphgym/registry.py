"""The registered layers. Nothing outside their own modules knows them by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Union

from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Data

from graphgps_ext.graphgym.global_config import cfg

Transform = Callable[[Data], Data]
Classes = Union[type[Module], tuple[type[Module], ...]]
Probes = Mapping[str, Callable[[Any], Sequence[Tensor]]]


@dataclass(frozen=True)
class Diagnostics:
    """What `train` records about the modules of one class, in its rows and in `run.json`.

    Each entry is a name, and a function from such a module to a list of tensors.

    Args:
        module: The class, or several.
        means: Read after each batch. A row has the mean of all the entries.
        peaks: Likewise, but a row has the largest entry.
        counts: Likewise, but a row has their sum.
        ranges: Read after each epoch, into NAME_min and NAME_max of the training row.

    Examples:
        >>> from torch_geometric.nn import GraphConv
        >>> weights = Diagnostics(GraphConv, ranges={"root": lambda conv: [conv.lin_root.weight]})
        >>> register_layer("plain", build=GraphConv, diagnostics=weights)
    """

    module: Classes
    means: Probes = field(default_factory=dict)
    peaks: Probes = field(default_factory=dict)
    counts: Probes = field(default_factory=dict)
    ranges: Probes = field(default_factory=dict)


def call_plainly(conv: Module, x: Tensor, batch: Data) -> Tensor:
    return conv(x, batch.edge_index)


@dataclass(frozen=True)
class LayerKind:
    """A registered layer. `register_layer` explains the fields."""

    build: Callable[[int, int], Module]
    call: Callable[[Any, Tensor, Data], Tensor] = call_plainly
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    precompute: Callable[[], Transform | None] | None = None
    diagnostics: Diagnostics | None = None
    weighted: bool = False
    defaults: Callable[[], Mapping[str, Any]] = dict
    per_batch: Callable[[], Transform | None] | None = None


LAYERS: dict[str, LayerKind] = {}


def registered_name(spelling: object) -> str | None:
    """Return the layer that `spelling` means in any letter case, if it is registered here."""
    name = str(spelling).lower()
    return name if name in LAYERS else None


def selections() -> list[tuple[str, str]]:
    """Return the config keys that name a registered layer, each with that layer.

    One may name several.
    """
    names = [("gnn.layer_type", cfg.gnn.layer_type)]
    names += [("gt.layer_type", x) for x in cfg.get("gt", {}).get("layer_type", "").split("+")]
    return [(key, name) for key, given in names if (name := registered_name(given))]


def selected_layers() -> dict[str, str]:
    return dict(selections())


def selected_transforms(stage: str = "precompute") -> list[Transform]:
    """List the selected layers' transforms of one stage: "precompute" or "per_batch"."""
    kinds = (LAYERS[name] for name in dict.fromkeys(name for _, name in selections()))
    transforms = (make() for kind in kinds if (make := getattr(kind, stage)))
    return [transform for transform in transforms if transform is not None]
