"""The last step of reading: telling the user what became of everything in their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.encoding import Encoding
from graphgps_ext.datasets.link_splits import sorted_distinct
from graphgps_ext.datasets.real_networks import real_benchmark
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.meaning.screening import REASONS
from graphgps_ext.errors import listing
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.loading import Dataset, Masks
from graphgps_ext.pipeline.preprocessing import PARTS, all_edges, both_ways
from graphgps_ext.pipeline.sources import table_columns
from graphgps_ext.pipeline.splitting import SplitRule, part_sizes
from graphgps_ext.transforms import structural

MOST_NAMES = 40


def account(config: Config, dataset: Dataset, rows: Masks, schema: Schema) -> list[str]:
    """Return the lines that describe a user's data, as a run with this split and schema has it."""
    if not isinstance(graphs := dataset.graphs, UserGraphs):
        return [*reference_lines(config, graphs, rows)]
    sizes, *directions = edge_lines(config, graphs)
    return [
        f"Data: {dataset.name if dataset.name != 'none' else dataset.format}, {sizes}.",
        *task_lines(config, dataset, schema),
        *split_lines(config, dataset, rows),
        *feature_lines(config, graphs, schema),
        *directions,
        *unused_lines(config, graphs),
        *graphs.notes,
        *(
            f"Each of these gives the label '{label}' away: {listing(names)}. If it is not "
            "known when you predict, leave it out with --ignore (dataset.columns.ignore)."
            for label, names in dataset.giveaways.items()
        ),
        *reference_lines(config, graphs, rows),
    ]


def reference_lines(config: Config, graphs: Sequence[Data], rows: Masks) -> Iterator[str]:
    if (real := real_benchmark(config.dataset.format)) and real.reference:
        yield f"Reference: {real.reference(graphs, rows['train'], rows['test'])}"


def edge_lines(config: Config, graphs: UserGraphs) -> Iterator[str]:
    """Yield the sizes of the data, and then what there is to say about its edges."""
    ends, nodes = all_edges(graphs)
    listed, distinct = ends.shape[1], len(sorted_distinct(ends[0] * nodes + ends[1]))
    mirrored, is_mirrored = len(both_ways(ends, nodes)), config.dataset.to_undirected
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


def task_lines(config: Config, dataset: Dataset, schema: Schema) -> Iterator[str]:
    level, kind, outputs = label_level(config), config.dataset.task_type, config.share.dim_out
    if level == "link":
        yield f"Task: links. Score: {config.metric_best}."
        return
    y = torch.cat([graph.y.flatten() for graph in dataset.graphs]).double()
    what = "regression" if kind == "regression" else f"{outputs} yes-or-no labels"
    if kind == "classification":
        counts = y[y >= 0].long().bincount(minlength=outputs).tolist()
        classes = [f"{name} ({n:,})" for name, n in zip(schema.classes or range(outputs), counts)]
        what = f"{outputs} classes: {listing(classes, 20)}"
    names = listing(schema.labels or ["y"], MOST_NAMES)
    yield f"Task: {names} of each {level}: {what}. Score: {config.metric_best}."
    if kind == "classification" and len(negative := y[y < 0]):
        values = listing([f"{value:g}" for value in negative.unique().tolist()])
        yield f"{len(negative):,} labels of {values} count as missing, since classes start at 0."
    if missing := int(y.isnan().sum()):
        yield f"Missing labels: {missing:,}. They are left out of the loss and the scores."
    if config.share.label_spread:
        yield "Labels are standardised for the loss. Scores and predictions have their units."


def split_lines(config: Config, dataset: Dataset, rows: Masks) -> Iterator[str]:
    rule = SplitRule.of(config)
    varies = rule.is_drawn and config.dataset.split_seed is None
    how = f"{rule.mode}, {'drawn for each seed' if varies else 'the same for all seeds'}"
    others = f" of {len(rows['train']):,}, with as many unlinked pairs" * (dataset.unit == "link")
    yield f"Split: {how}: {part_sizes(rows)} {dataset.unit}s{others}."
    if dataset.labels is None:
        return
    labelled = dataset.labels.labelled
    parts = [rows[split][labelled].numpy() for split in SPLITS]
    if outside := int((~np.any(parts, axis=0)).sum()):
        yield f"Labelled {dataset.unit}s that are in no part: {outside:,}."
    if (groups := dataset.copies) is not None and (copies := len(groups) - len({*groups})):
        train, val, test = (groups[part] for part in parts)
        leaked = np.isin(val, train).sum() + np.isin(test, np.append(train, val)).sum()
        fate = f"{leaked:,} held-out ones have a copy in an earlier part, which flatters the scores"
        fate = fate if leaked else "They stay in one part"
        yield f"Graphs that are copies of another: {copies:,}. {fate}."


def feature_lines(config: Config, graphs: UserGraphs, schema: Schema) -> Iterator[str]:
    reads_edges = config.dataset.edge_encoder and config.dataset.edge_encoder_name != "DummyEdge"
    for attribute, part in PARTS.items():
        names = graphs.column_names(attribute)
        if attribute == "x" and schema.adds_structure:
            yield f"Nodes have no features that differ, and get: {listing(structural.NAMES)}."
            if graphs.schema.node_features:
                yield f"Not used, since they do not differ: {listing(names, MOST_NAMES)}."
        elif names and (attribute == "x" or reads_edges):
            stored = schema.encodings.get(attribute)
            use = Encoding(**stored).description() if stored else f"{listing(names)} as they are"
            yield f"{part} features: {use}."
    weight, names = table_columns(config).weight, graphs.column_names("edge_attr")
    if config.share.weighted:
        yield f"Edges are weighted by '{weight}'."
    elif weight in names and not reads_edges:
        why = "this network takes none" if schema.weight else "some are negative or no numbers"
        why = why if config.dataset.preprocess else "dataset.preprocess is False"
        yield f"Edge weights are not used: {why}."
    if (others := [name for name in names if name != weight]) and not reads_edges:
        yield (
            f"Edge features are not used: {listing(others, MOST_NAMES)}. They need "
            "dataset.edge_encoder True and dataset.edge_encoder_name LinearEdge, in custom_gnn or "
            "GPSModel."
        )


def unused_lines(config: Config, graphs: UserGraphs) -> Iterator[str]:
    others = ["y"] if label_level(config) == "link" else ["edge_label", "edge_label_index"]
    if SplitRule.of(config).mode != "standard":
        others += [f"{split}_mask" for split in SPLITS]
    unused = graphs.unused | {
        "this task or split has no need of them": [n for n in others if n in graphs[0]]
    }
    for reason, names in unused.items():
        if names:
            yield f"Not used, since {reason}: {listing(names, MOST_NAMES)}."
    if graphs.unused.keys() & {*REASONS}:
        yield "--keep COLUMN, or dataset.columns.keep, makes such a column a feature."
