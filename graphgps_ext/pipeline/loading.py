"""The graphs that `cfg.dataset` describes, ready for the model, and their splits."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import to_undirected

from graphgps_ext.conventions import DRAWN_SPLITS
from graphgps_ext.datasets import splits
from graphgps_ext.datasets.link_splits import split_links
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.molecules import scaffold
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.graphgym.precomputation import cache_folders, with_layer_inputs
from graphgps_ext.pipeline.features import check_features
from graphgps_ext.pipeline.labels import Survey, label_level, survey_labels
from graphgps_ext.pipeline.networks.positional import ENCODINGS, used_encodings
from graphgps_ext.pipeline.parts import Parts, is_cut
from graphgps_ext.pipeline.preprocessing import as_columns
from graphgps_ext.pipeline.sources import find_graphs, remembered

Masks = dict[str, Tensor]


class Source(NamedTuple):
    """A single graph is split by its nodes or links, and several as whole graphs."""

    graphs: Any
    labels: Survey | None  # None for links, which depend on the split

    @property
    def is_single(self) -> bool:
        return len(self.graphs) == 1


class Prepared(NamedTuple):
    graphs: Sequence[Data]
    parts: Parts | None  # of a single graph that is cut


def load_source(known: Schema | None = None) -> Source:
    """Sets `cfg.share.dim_out`."""
    graphs = remembered("graphs", lambda: as_columns(find_graphs(), known))
    predicts_links = cfg.dataset.task == "link_pred"
    if predicts_links and len(graphs) > 1:
        raise InputError(
            f"dataset.task link_pred is for one graph, but the set has {len(graphs)}. For links "
            "within many, set dataset.task graph and gnn.head inductive_edge."
        )
    takes_one = predicts_links or (label_level() == "node" and cfg.dataset.transductive)
    if len(graphs) < (1 if takes_one else 2):
        raise InputError(
            f"This config needs several graphs, but the set has {len(graphs)}. For the nodes of "
            "one graph, set dataset.task node and dataset.transductive True, and for its links "
            "dataset.task link_pred."
        )
    check_features(graphs)
    labels = None if predicts_links else remembered("labels", lambda: survey_labels(graphs))
    cfg.share.dim_out = 2 if labels is None else labels.dim_out
    return Source(graphs, labels)


def divided(source: Source, seed: int, index: int) -> tuple[Any, Masks]:
    """The graphs as a run may see them, and the masks of its split."""
    if source.labels is not None:
        return source.graphs, split_masks(source, source.labels, seed, index)
    graph, masks = split_links(source.graphs[0], cfg.dataset.split, seed, index)
    is_named = isinstance(source.graphs, UserGraphs)
    return replace(source.graphs, graphs=[graph]) if is_named else [graph], masks


def prepared(graphs: Sequence[Data]) -> Prepared:
    """With the edits that the config asks for, and with encodings and samples from the cache."""
    integers = not cfg.dataset.node_encoder and not graphs[0].x.is_floating_point()
    edits = cfg.dataset.to_undirected, cfg.dataset.normalize_features, cfg.dataset.center_features
    if any(edits) or integers:
        graphs = [edited(graphs[index]) for index in range(len(graphs))]
    for name in used_encodings():
        graphs = precompute(graphs, ENCODINGS[name].recipe(), cache_folders())
    parts = Parts(graphs[0]) if is_cut(graphs, "train") else None
    return Prepared(graphs if is_cut(graphs, "val") else with_layer_inputs(graphs), parts)


def edited(graph: Data) -> Data:
    graph = copy.copy(graph)
    if cfg.dataset.to_undirected:
        edges = graph.edge_index, graph.edge_attr, graph.num_nodes
        if cfg.share.weighted:
            weights = graph.edge_index, graph.edge_weight, graph.num_nodes
            graph.edge_weight = to_undirected(*weights, reduce="mean")[1]
        codes = cfg.dataset.edge_encoder and cfg.dataset.edge_encoder_name == "Bond"
        graph.edge_index, graph.edge_attr = to_undirected(*edges, reduce="max" if codes else "mean")
    if cfg.dataset.normalize_features:
        graph.x = normalize(graph.x.float(), p=1, dim=1)
    if cfg.dataset.center_features:
        graph.x = graph.x - graph.x.float().mean(0)
    if not cfg.dataset.node_encoder:
        graph.x = graph.x.float()
    return graph


def split_masks(source: Source, labels: Survey, seed: int, index: int) -> Masks:
    """What has no label is in no part."""
    labelled = labels.labelled
    mode = "file" if cfg.dataset.split_file else cfg.dataset.split_mode
    check_choice("dataset.split_mode", mode, ("standard", *DRAWN_SPLITS, "file"))
    if mode in DRAWN_SPLITS:
        drawing = cfg.dataset.split, seed, index
        if mode == "random":
            drawn = splits.random(int(labelled.sum()), *drawing)
        elif mode == "stratified":
            drawn = splits.stratified(labels.classes[labelled].numpy(), *drawing)
        elif smiles := getattr(source.graphs, "smiles", None):
            chosen = labelled.nonzero()[:, 0].tolist()
            drawn = splits.by_groups([scaffold(smiles[number]) for number in chosen], *drawing)
        else:
            raise InputError("dataset.split_mode scaffold needs molecules with their SMILES.")
        return {s: torch.zeros_like(labelled).masked_scatter(labelled, drawn[s]) for s in drawn}
    if mode == "standard" and source.is_single:
        masks = splits.standard(source.graphs[0], index)
    elif mode == "standard":
        masks = splits.standard_of_graphs(source.graphs, index)
    elif cfg.dataset.split_file:
        path, unit = Path(cfg.dataset.split_file), "node" if source.is_single else "graph"
        masks = splits.from_file(path, len(labelled), index, unit)
    else:
        raise InputError("dataset.split_mode is 'file', so dataset.split_file must name one.")
    return splits.choose([(mask & labelled)[None] for mask in masks.values()], 0, "what has labels")
