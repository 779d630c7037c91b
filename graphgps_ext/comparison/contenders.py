"""The seven models. They differ in their layers, and in the width that meets the budget."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphgps_ext.results.comparisons import SHORT

BASELINES, CHALLENGERS = ("none", "local"), ("long",)  # by their range
LAYERS = 4
ESSENTIAL = "gatedgcn", "alsplus"  # They are compared even if there is no time for the others.


class Contender(NamedTuple):
    settings: Mapping[str, Any]
    range: str  # none, local or long
    edge_features: str  # ignored, optional or needed
    cut_short: Mapping[str, Any] = {}  # What leaves it its layers, but not its range.
    layers: int = LAYERS


GPS = {"model.type": "GPSModel", "gt.layer_type": "CustomGatedGCN+Transformer", "gt.n_heads": 2}
CONTENDERS = {
    "mlp": Contender({"gnn.layer_type": "linear"}, "none", "ignored"),
    "gcn": Contender({"gnn.layer_type": "gcnconv"}, "local", "ignored"),
    "gatedgcn": Contender({"gnn.layer_type": "gatedgcnconv"}, "local", "needed"),
    "gps": Contender(GPS, "long", "needed", {"gt.layer_type": "CustomGatedGCN+None"}),
    "als": Contender({"gnn.layer_type": "als"}, "long", "optional", {"gnn.als.alpha": 0.8}),
    "alsplus": Contender(
        {"gnn.layer_type": "alsplus"},
        "long",
        "optional",
        {"gnn.alsplus.max_hops": 0, "gnn.alsplus.min_alpha": 0.7},
        layers=3,  # A deeper stack limits what its blocks add, and learns more slowly.
    ),
    # The paper's sampler reads the features, and would have to run again for each split.
    "hoga": Contender(
        {"gnn.layer_type": "hoga", "gnn.khop.method": "random"},
        "long",
        "optional",
        {"gnn.khop.max_hops": 1},
    ),
}


def contender(name: str) -> Contender:
    if not name.endswith(SHORT):
        return CONTENDERS[name]
    whole = CONTENDERS[name.removesuffix(SHORT)]
    return whole._replace(settings={**whole.settings, **whole.cut_short}, range="cut")
