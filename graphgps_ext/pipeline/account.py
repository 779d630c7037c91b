"""The last step of reading: telling the user what became of everything in their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.config_files import flatten
from graphgps_ext.conventions import SPLITS
from graphgps_ext.datasets.encoding import Encoding
from graphgps_ext.datasets.giveaways import MOST_ROWS, giveaways
from graphgps_ext.datasets.link_splits import sorted_distinct
from graphgps_ext.datasets.real_networks import real_benchmark
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning.screening import REASONS
from graphgps_ext.errors import listing
from graphgps_ext.pipeline.extra_columns import column_names
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.loading import Masks, Source
from graphgps_ext.pipeline.networks.message_passing import takes_edge_weights
from graphgps_ext.pipeline.preprocessing import PARTS, all_edges, both_ways
from graphgps_ext.pipeline.sources import remembered, table_columns
from graphgps_ext.pipeline.splitting import SplitRule, part_sizes
from graphgps_ext.transforms import structural

MOST_NAMES = 40


def account(source: Source, rows: Masks, schema: Schema) -> list[str]:
    """Return the lines that describe a user's data, as a run with this split and schema has it."""
    if not isinstance(graphs := source.graphs, UserGraphs):
        return [*reference_lines(graphs, rows)]
    sizes, *directions = edge_lines(graphs)
    return [
        f"Data: {cfg.dataset.name if cfg.dataset.name != 'none' else cfg.dataset.format}, {sizes}.",
        *task_lines(source, schema),
        *split_lines(source, rows),
        *feature_lines(graphs, schema),
        *directions,
        *unused_lines(graphs),
        *graphs.notes,
        *remembered("giveaways", lambda: list(giveaway_lines(graphs))),
        *reference_lines(graphs, rows),
    ]


def reference_lines(graphs: Sequence[Data], rows: Masks) -> Iterator[str]:
    if (real := real_benchmark(cfg.dataset.format)) and real.reference:
        yield f"Reference: {real.reference(graphs, rows['train'], rows['test'])}"


def edge_lines(graphs: UserGraphs) -> Iterator[str]:
    """Yield the sizes of the data, and then what there is to say about its edges."""
    ends, nodes = all_edges(graphs)
    listed, distinct = ends.shape[1], len(sorted_distinct(ends[0] * nodes + ends[1]))
    mirrored, is_mirrored = len(both_ways(ends, nodes)), cfg.dataset.to_undirected
    sizes = f"{nodes:,} nodes, {mirrored if is_mirrored else listed:,} edges"
    yield f"{len(graphs):,} graphs, {sizes}" if len(graphs) > 1 else sizes
    if mirrored == distinct:
        yield "Edges go both ways, and are counted once for each."
    elif is_mirrored:
        yield (
            "Edges count in both directions. dataset.to_undirected False, or --directed, keeps "
            "them as listed."
        )
    else:
        yield "Edges go one way. dataset.to_undirected True adds their opposites."
    if listed > distinct:
        fate = "merged, with the mean of their features" if is_mirrored else "kept"
        yield f"Edges that repeat another: {listed - distinct:,}. They are {fate}."
    if loops := int((ends[0] == ends[1]).sum()):
        yield f"Edges from a node to itself: {loops:,}. They are kept."


def task_lines(source: Source, schema: Schema) -> Iterator[str]:
    level, kind, outputs = label_level(), cfg.dataset.task_type, cfg.share.dim_out
    if level == "link":
        yield f"Task: links. Score: {cfg.metric_best}."
        return
    y = torch.cat([graph.y.flatten() for graph in source.graphs]).double()
    what = "regression" if kind == "regression" else f"{outputs} yes-or-no labels"
    if kind == "classification":
        counts = y[y >= 0].long().bincount(minlength=outputs).tolist()
        classes = [f"{name} ({n:,})" for name, n in zip(schema.classes or range(outputs), counts)]
        what = f"{outputs} classes: {listing(classes, 20)}"
    names = listing(schema.labels or ["y"], MOST_NAMES)
    yield f"Task: {names} of each {level}: {what}. Score: {cfg.metric_best}."
    if kind == "classification" and len(negative := y[y < 0]):
        values = listing([f"{value:g}" for value in negative.unique().tolist()])
        yield f"{len(negative):,} labels of {values} count as missing, since classes start at 0."
    if missing := int(y.isnan().sum()):
        yield f"Missing labels: {missing:,}. They are left out of the loss and the scores."
    if cfg.share.label_spread:
        yield "Labels are standardised for the loss. Scores and predictions have their units."


def split_lines(source: Source, rows: Masks) -> Iterator[str]:
    rule = SplitRule.of(dict(flatten(cfg)))
    varies = rule.is_drawn and cfg.dataset.split_seed is None
    how = f"{rule.mode}, {'drawn for each seed' if varies else 'the same for all seeds'}"
    others = f" of {len(rows['train']):,}, with as many unlinked pairs" * (source.unit == "link")
    yield f"Split: {how}: {part_sizes(rows)} {source.unit}s{others}."
    if source.labels is None:
        return
    labelled = source.labels.labelled
    parts = [rows[split][labelled].numpy() for split in SPLITS]
    if outside := int((~np.any(parts, axis=0)).sum()):
        yield f"Labelled {source.unit}s that are in no part: {outside:,}."
    if (groups := source.copies) is not None and (copies := len(groups) - len({*groups})):
        train, val, test = (groups[part] for part in parts)
        leaked = np.isin(val, train).sum() + np.isin(test, np.append(train, val)).sum()
        fate = f"{leaked:,} held-out ones have a copy in an earlier part, which flatters the scores"
        fate = fate if leaked else "They stay in one part"
        yield f"Graphs that are copies of another: {copies:,}. {fate}."


def feature_lines(graphs: UserGraphs, schema: Schema) -> Iterator[str]:
    reads_edges = cfg.dataset.edge_encoder and cfg.dataset.edge_encoder_name != "DummyEdge"
    for attribute, part in PARTS.items():
        names = column_names(graphs, attribute)
        if attribute == "x" and schema.adds_structure:
            yield f"Nodes have no features that differ, and get: {listing(structural.NAMES)}."
            if graphs.schema.node_features:
                yield f"Not used, since they do not differ: {listing(names, MOST_NAMES)}."
        elif names and (attribute == "x" or reads_edges):
            stored = schema.encodings.get(attribute)
            use = Encoding(**stored).description() if stored else f"{listing(names)} as they are"
            yield f"{part} features: {use}."
    weight, names = table_columns().weight, column_names(graphs, "edge_attr")
    if schema.weight and takes_edge_weights():
        yield f"Edges are weighted by '{weight}'."
    elif weight in names and not reads_edges:
        why = "this network takes none" if schema.weight else "some are negative or no numbers"
        why = why if cfg.dataset.preprocess else "dataset.preprocess is False"
        yield f"Edge weights are not used: {why}."
    if (others := [name for name in names if name != weight]) and not reads_edges:
        yield (
            f"Edge features are not used: {listing(others, MOST_NAMES)}. They need "
            "dataset.edge_encoder True and dataset.edge_encoder_name LinearEdge, in custom_gnn or "
            "GPSModel."
        )


def unused_lines(graphs: UserGraphs) -> Iterator[str]:
    others = ["y"] if label_level() == "link" else ["edge_label", "edge_label_index"]
    if SplitRule.of(dict(flatten(cfg))).mode != "standard":
        others += [f"{split}_mask" for split in SPLITS]
    unused = graphs.unused | {
        "this task or split has no need of them": [n for n in others if n in graphs[0]]
    }
    for reason, names in unused.items():
        if names:
            yield f"Not used, since {reason}: {listing(names, MOST_NAMES)}."
    if graphs.unused.keys() & {*REASONS}:
        yield "--keep COLUMN, or dataset.columns.keep, makes such a column a feature."


def giveaway_lines(graphs: UserGraphs) -> Iterator[str]:
    level = label_level()
    if level == "link" or graphs.schema.has_molecules:
        return
    some = graphs.graphs[:: len(graphs) // MOST_ROWS + 1]
    x = torch.cat(
        [g.x.float() if level == "node" else g.x.float().mean(0, keepdim=True) for g in some]
    )
    y = torch.cat(
        [graph.y.reshape(len(graph.x) if level == "node" else 1, -1) for graph in some]
    ).double()
    are_classes = cfg.dataset.task_type != "regression"
    y[(y < 0) & are_classes] = torch.nan
    for label, column in zip(graphs.schema.labels or ["y"] * y.size(1), y.T.numpy()[:MOST_NAMES]):
        found = giveaways(x.numpy(), column, are_classes).nonzero()[0]
        if names := [column_names(graphs, "x")[place] for place in found[:MOST_NAMES]]:
            yield (
                f"Each of these gives the label '{label}' away: {listing(names)}. If it is not "
                "known when you predict, leave it out with --ignore (dataset.columns.ignore)."
            )
