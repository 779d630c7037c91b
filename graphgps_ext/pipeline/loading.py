"""The graphs that `cfg.dataset` describes, ready for the model, and their splits."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.utils import to_undirected

from graphgps_ext.datasets import lrgb, splits
from graphgps_ext.datasets.catalogue import identify, load_benchmark
from graphgps_ext.datasets.precomputed import precompute
from graphgps_ext.datasets.user_files import Columns, Schema, load_user_files
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.graphgym.precomputation import cache_folders, standing_aside, with_layer_inputs
from graphgps_ext.pipeline.features import check_features, feature_widths
from graphgps_ext.pipeline.host_hints import pointing_to_a_host
from graphgps_ext.pipeline.labels import Survey, label_level, survey_labels
from graphgps_ext.pipeline.networks.positional import ENCODINGS, used_encodings
from graphgps_ext.pipeline.parts import Parts, is_cut

Masks = dict[str, Tensor]


class Source(NamedTuple):
    """A single graph is split by its nodes, and several as whole graphs."""

    graphs: Any
    labels: Survey

    @property
    def is_single(self) -> bool:
        return len(self.graphs) == 1

    @property
    def schema(self) -> Schema:
        return getattr(self.graphs, "schema", Schema())


class Prepared(NamedTuple):
    graphs: Sequence[Data]
    parts: Parts | None  # of a single graph that is cut


def load_source() -> Source:
    """Sets `cfg.share`."""
    graphs = find_graphs()
    if len(graphs) < (1 if label_level() == "node" and cfg.dataset.transductive else 2):
        raise InputError(
            f"This config needs several graphs, but the set has {len(graphs)}. For the nodes of "
            "one graph, set dataset.task node and dataset.transductive True."
        )
    cfg.share.dim_in, cfg.share.dim_edge = feature_widths(graphs[0])
    check_features(graphs)
    labels = survey_labels(graphs)
    cfg.share.dim_out = labels.dim_out
    return Source(graphs, labels)


def find_graphs() -> Any:
    """Ask the loaders that others have registered, and then our own."""
    where = cfg.dataset.format, cfg.dataset.name, cfg.dataset.dir
    with standing_aside():
        answers = (loader(*where) for loader in register.loader_dict.values())
        if (graphs := next((answer for answer in answers if answer is not None), None)) is not None:
            return graphs
    if cfg.dataset.format.lower() == "files":
        return load_user_files(
            Path(cfg.dataset.dir, Path(cfg.dataset.name).expanduser()), table_columns()
        )
    with pointing_to_a_host():
        _, name = identify(*where[:2])
        if name == lrgb.SUPERPIXEL_VARIANT and cfg.dataset.slic_compactness != lrgb.COMPACTNESS:
            raise InputError(
                f"LRGB's superpixels have dataset.slic_compactness {lrgb.COMPACTNESS}."
            )
    return load_benchmark(*where)


def table_columns() -> Columns:
    def names(given: Any) -> list[str]:
        return [str(name).strip().lower() for name in (given if type(given) is list else [given])]

    given = dict(cfg.dataset.columns)
    label, ignore = given.pop("label") or "label", given.pop("ignore") or []
    return Columns(
        **{role: names(name)[0] for role, name in given.items()},
        label=names(label),
        ignore=names(ignore),
        labels_per_graph=label_level() == "graph",
        labels_are_classes=cfg.dataset.task_type == "classification",
    )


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
        codes = cfg.dataset.edge_encoder and cfg.dataset.edge_encoder_name == "Bond"
        graph.edge_index, graph.edge_attr = to_undirected(*edges, reduce="max" if codes else "mean")
    if cfg.dataset.normalize_features:
        graph.x = normalize(graph.x.float(), p=1, dim=1)
    if cfg.dataset.center_features:
        graph.x = graph.x - graph.x.float().mean(0)
    if not cfg.dataset.node_encoder:
        graph.x = graph.x.float()
    return graph


def split_masks(source: Source, seed: int, index: int) -> Masks:
    """What has no label is in no part."""
    labelled = source.labels.labelled
    mode = "file" if cfg.dataset.split_file else cfg.dataset.split_mode
    check_choice("dataset.split_mode", mode, ("standard", "random", "file"))
    if mode == "random":
        drawn = splits.random(int(labelled.sum()), cfg.dataset.split, seed, index)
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
