"""The graphs that `cfg.dataset` describes, as they were read and ready for the model."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import coalesce

from graphgps_ext.datasets.copies import copy_groups
from graphgps_ext.datasets.fingerprints import data_fingerprint, graph_digests, node_digests
from graphgps_ext.datasets.link_splits import distinct_links
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.precomputation import cache_folders, with_layer_inputs
from graphgps_ext.pipeline.extra_columns import as_columns
from graphgps_ext.pipeline.features import check_features
from graphgps_ext.pipeline.labels import Survey, check_class_numbers, label_level, survey_labels
from graphgps_ext.pipeline.networks.positional import ENCODINGS, used_encodings
from graphgps_ext.pipeline.parts import Parts, is_cut
from graphgps_ext.pipeline.sources import find_graphs, remembered

Masks = dict[str, Tensor]


@dataclass
class Source:
    """The data as it was read. Its rows are what a split divides.

    They are the nodes or the links of a single graph, or else the whole graphs.
    """

    graphs: Any
    labels: Survey | None  # None for links, which depend on the split

    @property
    def is_single(self) -> bool:
        return len(self.graphs) == 1

    @property
    def unit(self) -> str:
        return "link" if self.labels is None else "node" if self.is_single else "graph"

    @cached_property
    def fingerprint(self) -> str:
        return remembered("fingerprint", lambda: data_fingerprint(self.graphs))

    @cached_property
    def row_digests(self) -> np.ndarray:
        return remembered("row digests", self.digest_rows)

    @cached_property
    def copies(self) -> np.ndarray | None:
        """For each labelled graph of a set, a number that its copies share."""
        if self.labels is None or self.is_single:
            return None
        return remembered("copies", lambda: copy_groups(self.graphs))[self.labels.labelled.numpy()]

    def labelled_smiles(self) -> list[str]:
        if self.labels is None or not (smiles := getattr(self.graphs, "smiles", None)):
            raise InputError("dataset.split_mode scaffold needs molecules with their SMILES.")
        return list(compress(smiles, self.labels.labelled.tolist()))

    def digest_rows(self) -> np.ndarray:
        if not self.is_single:
            return graph_digests(self.graphs)
        nodes = node_digests(self.graphs)
        if self.labels is not None:
            return nodes
        first, second = np.divmod(distinct_links(self.graphs[0]), len(nodes))
        return (nodes[first, :1] + nodes[second, :1]).repeat(2, axis=1)


class Prepared(NamedTuple):
    graphs: Sequence[Data]
    parts: Parts | None  # of a single graph that is cut


def load_source(known: Schema | None = None) -> Source:
    """Read the data, and set `cfg.share.dim_out` and the direction of the edges."""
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
    settle_direction(graphs)
    labels = None if predicts_links else remembered("labels", lambda: survey_labels(graphs))
    if labels is not None and isinstance(graphs, UserGraphs) and graphs.node_ids is None:
        check_class_numbers(graphs)
    cfg.share.dim_out = 2 if labels is None else labels.dim_out
    return Source(graphs, labels)


def settle_direction(graphs: Any) -> None:
    """Count a table's edges in both directions, unless the config or the file says otherwise."""
    if cfg.dataset.to_undirected is None and not getattr(graphs, "states_direction", True):
        cfg.dataset.to_undirected = True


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
        add_opposite_edges(graph)
    if cfg.dataset.normalize_features:
        graph.x = normalize(graph.x.float(), p=1, dim=1)
    if cfg.dataset.center_features:
        graph.x = graph.x - graph.x.float().mean(0)
    if not cfg.dataset.node_encoder:
        graph.x = graph.x.float()
    return graph


def add_opposite_edges(graph: Data) -> None:
    """Give each edge an opposite, and merge repeated ones by the mean of their features.

    An opposite that is listed keeps its own features, but in the runs of release 0.1.
    """
    ends, nodes = graph.edge_index, graph.num_nodes
    has_values = graph.edge_attr is not None or cfg.share.weighted
    copied = torch.arange(ends.size(1))
    if has_values and cfg.dataset.version > 1:
        copied = copied[~torch.isin(ends[1] * nodes + ends[0], ends[0] * nodes + ends[1])]
    both = torch.cat([ends, ends[:, copied].flip(0)], dim=1)

    def merged(values: Tensor | None, reduce: str) -> tuple[Tensor, Tensor | None]:
        values = None if values is None else torch.cat([values, values[copied]])
        return coalesce(both, values, nodes, reduce)

    if cfg.share.weighted:
        graph.edge_weight = merged(graph.edge_weight, "mean")[1]
    are_codes = cfg.dataset.edge_encoder and cfg.dataset.edge_encoder_name == "Bond"
    graph.edge_index, graph.edge_attr = merged(graph.edge_attr, "max" if are_codes else "mean")


def describe(graphs: Sequence[Data]) -> str:
    if len(graphs) > 1:
        return f"{len(graphs):,} graphs"
    return f"{graphs[0].num_nodes:,} nodes, {graphs[0].num_edges:,} edges"
