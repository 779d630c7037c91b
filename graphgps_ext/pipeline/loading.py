"""The data that a config describes, as it was read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.copies import copy_groups
from graphgps_ext.datasets.fingerprints import data_fingerprint, graph_digests, node_digests
from graphgps_ext.datasets.giveaways import giveaway_columns
from graphgps_ext.datasets.link_splits import distinct_links
from graphgps_ext.datasets.user_files import Schema, UserGraphs
from graphgps_ext.datasets.user_files.parsing.parsed import Parsed
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.extra_columns import as_columns
from graphgps_ext.pipeline.features import check_features
from graphgps_ext.pipeline.labels import (
    LabelSurvey,
    Task,
    check_class_numbers,
    label_level,
    survey_labels,
)
from graphgps_ext.pipeline.lending import torch_threads
from graphgps_ext.pipeline.sources import read_graphs

Masks = dict[str, Tensor]


@dataclass(frozen=True)
class Dataset:
    """The data as it was read. Its rows are what a split divides.

    They are the nodes or the links of a single graph, or else the whole graphs.
    """

    format: str
    name: str
    graphs: Any
    labels: LabelSurvey | None  # None for links, which depend on the split
    task: Task
    settings: Mapping[str, Any]  # the config keys that the data decides

    @property
    def is_single(self) -> bool:
        return len(self.graphs) == 1

    @property
    def unit(self) -> str:
        return "link" if self.labels is None else "node" if self.is_single else "graph"

    @cached_property
    def fingerprint(self) -> str:
        return data_fingerprint(self.graphs)

    @cached_property
    def giveaways(self) -> dict[str, list[str]]:
        """For each label of a user's graphs, the columns from which alone it follows."""
        if self.task.level == "link" or self.graphs.schema.has_molecules:
            return {}
        return giveaway_columns(self.graphs, self.task.level, self.task.type != "regression")

    @cached_property
    def copies(self) -> np.ndarray | None:
        """For each labelled graph of a set, a number that its copies share."""
        if self.labels is None or self.is_single:
            return None
        return copy_groups(self.graphs)[self.labels.labelled.numpy()]

    def labelled_smiles(self) -> list[str]:
        if self.labels is None or not (smiles := getattr(self.graphs, "smiles", None)):
            raise InputError("dataset.split_mode scaffold needs molecules with their SMILES.")
        return list(compress(smiles, self.labels.labelled.tolist()))

    @cached_property
    def row_digests(self) -> np.ndarray:
        if not self.is_single:
            return graph_digests(self.graphs)
        nodes = node_digests(self.graphs)
        if self.labels is not None:
            return nodes
        first, second = np.divmod(distinct_links(self.graphs[0]), len(nodes))
        return (nodes[first, :1] + nodes[second, :1]).repeat(2, axis=1)


def load(config: Config, known: Schema | None = None, parsed: Parsed | None = None) -> Dataset:
    """Read the data of a config. Configs that differ only in their networks can share it.

    Args:
        config: A resolved config.
        known: The schema of a trained network, whose columns the graphs must then have.
        parsed: The content of the config's files, if the caller has it already.
    """
    with torch_threads(config):
        graphs, settings = read_graphs(config, parsed)
        graphs = as_columns(config, graphs, known)
        check_graph_count(config, len(graphs))
        check_features(config, graphs)
        labels = None if config.dataset.task == "link_pred" else survey_labels(config, graphs)
        if labels is not None and isinstance(graphs, UserGraphs) and graphs.node_ids is None:
            check_class_numbers(config, graphs)
    settings["share.dim_out"] = 2 if labels is None else labels.dim_out
    task = Task.of(config | settings)
    return Dataset(config.dataset.format, config.dataset.name, graphs, labels, task, settings)


def check_graph_count(config: Config, count: int) -> None:
    predicts_links = config.dataset.task == "link_pred"
    if predicts_links and count > 1:
        raise InputError(
            f"dataset.task link_pred is for one graph, but the set has {count}. For links "
            "within many, set dataset.task graph and gnn.head inductive_edge."
        )
    takes_one = predicts_links or (label_level(config) == "node" and config.dataset.transductive)
    if count < (1 if takes_one else 2):
        raise InputError(
            f"This config needs several graphs, but the set has {count}. For the nodes of "
            "one graph, set dataset.task node and dataset.transductive True, and for its links "
            "dataset.task link_pred."
        )


def describe(graphs: Sequence[Data]) -> str:
    if len(graphs) > 1:
        return f"{len(graphs):,} graphs"
    return f"{graphs[0].num_nodes:,} nodes, {graphs[0].num_edges:,} edges"
