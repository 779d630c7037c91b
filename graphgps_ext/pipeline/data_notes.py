"""Telling the user which columns a run uses, and how."""

from typing import Any

from torch_geometric.graphgym.config import cfg

from graphgps_ext.datasets.encoding import Encoding
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.errors import listing
from graphgps_ext.pipeline.loading import has_one_way_edges
from graphgps_ext.pipeline.networks.message_passing import takes_edge_weights
from graphgps_ext.pipeline.preprocessing import PARTS, unnamed
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.transforms import structural

SAMPLED_GRAPHS = 100


def data_notes(graphs: Any, schema: Schema) -> list[str]:
    if not isinstance(graphs, UserGraphs):
        return []
    notes = list(graphs.notes)
    for attribute, stored in schema.encodings.items():
        if attribute == "x" and schema.adds_structure:
            notes.append(
                f"Nodes have no features that differ, and get: {listing(structural.NAMES)}."
            )
        elif attribute == "x" or reads_edge_features():
            notes.append(f"{PARTS[attribute]} features: {Encoding(**stored).description()}.")
    if cfg.share.label_spread:
        notes.append(
            "Labels are standardised for the loss. Scores and predictions have their units."
        )
    return notes + edge_notes(graphs, schema) + direction_notes(graphs)


def reads_edge_features() -> bool:
    return cfg.dataset.edge_encoder and cfg.dataset.edge_encoder_name != "DummyEdge"


def direction_notes(graphs: UserGraphs) -> list[str]:
    if cfg.dataset.to_undirected:
        return [
            "Edges count in both directions. dataset.to_undirected False, or --directed in "
            "`compare`, keeps them as listed."
        ]
    if has_one_way_edges(graphs.graphs[:SAMPLED_GRAPHS]):
        return ["Edges go one way. dataset.to_undirected True adds their opposites."]
    return []


def edge_notes(graphs: UserGraphs, schema: Schema) -> list[str]:
    names = schema.edge_features or unnamed("edge_attr", graphs[0].num_edge_features)
    weight, notes = table_columns().weight, []
    if schema.weight and takes_edge_weights():
        notes.append(f"Edges are weighted by '{weight}'.")
    elif (weight in names or "edge_weight" in graphs[0]) and not cfg.dataset.preprocess:
        use = "only a feature" if weight in names and reads_edge_features() else "not used"
        notes.append(f"Edge weights are {use}, since dataset.preprocess is False.")
    elif weight in names and not reads_edge_features():
        why = "this network takes none" if schema.weight else "some are negative or no numbers"
        notes.append(f"Edge weights are not used: {why}.")
    if (others := [name for name in names if name != weight]) and not reads_edge_features():
        notes.append(
            f"Edge features are not used: {listing(others)}. They need dataset.edge_encoder True "
            "and dataset.edge_encoder_name LinearEdge, in custom_gnn or GPSModel."
        )
    return notes
