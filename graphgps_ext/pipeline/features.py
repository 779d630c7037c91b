"""Checks that the graphs' features suit the encoders, which would fail without saying why."""

from collections.abc import Sequence

import torch
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.ogb import keep_ogb_offline
from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.networks.encoders import STATISTICS


def feature_widths(graph: Data) -> tuple[int, int]:
    if graph.x is None:
        raise InputError("The graphs have no node features x.")
    return graph.num_node_features, graph.num_edge_features


def reads_raw_values(config: Config, attribute: str) -> bool:
    """Tell whether the encoder of x or edge_attr is made for one data set's codes or units."""
    part = "node" if attribute == "x" else "edge"
    name = config[f"dataset.{part}_encoder_name"].split("+")[0]
    return config[f"dataset.{part}_encoder"] and name in ("Atom", "Bond", *STATISTICS)


def check_features(config: Config, graphs: Sequence[Data]) -> None:
    keep_ogb_offline()
    from ogb.utils.features import get_atom_feature_dims, get_bond_feature_dims

    categories = {"Atom": get_atom_feature_dims(), "Bond": get_bond_feature_dims()}
    widths = {name: len(values) for name, values in categories.items()}
    widths |= {name: len(mean) for name, (mean, _) in STATISTICS.items()}
    parts = zip(("node", "edge"), ("x", "edge_attr"), feature_widths(graphs[0]))
    for part, attribute, width in parts:
        if not config[f"dataset.{part}_encoder"]:
            continue
        key = f"dataset.{part}_encoder_name"
        encoder = config[key].split("+")[0]
        remedy = f"For any numbers, set {key} Linear{part.title()}."
        if not width and encoder != "DummyEdge":
            raise InputError(f"There are no {part} features: set dataset.{part}_encoder False.")
        if width != widths.get(encoder, width):
            raise InputError(
                f"{encoder} encodes {widths[encoder]} {part} features, not {width}. {remedy}"
            )
        if encoder in categories:
            limits = torch.tensor(categories[encoder])
            for index in range(len(graphs) if isinstance(graphs, UserGraphs) else 1):
                codes = graphs[index][attribute]
                if codes.is_floating_point() or ((codes < 0) | (codes >= limits)).any():
                    raise InputError(
                        f"{encoder} encodes OGB's integer categories, and {attribute} of graph "
                        f"{index} holds other values. {remedy}"
                    )
