"""Each model's config for a data set, apart from the length of its training."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.comparison.contenders import CONTENDERS, LAYERS, contender
from graphgps_ext.comparison.inference import data_settings
from graphgps_ext.comparison.request import Request
from graphgps_ext.errors import InputError
from graphgps_ext.machine.memory import usable_memory
from graphgps_ext.pipeline import SplitRule, build, count_parameters, load, prepare_run, resolve
from graphgps_ext.pipeline.model_inputs import with_direction
from graphgps_ext.pipeline.preparation import with_metric
from graphgps_ext.runner.pretrained_runs import split_for

PARAMETERS, PARAMETERS_PER_COLUMN = 20_000, 64
NARROWEST = 8
MOST_NODES_AND_EDGES = 20_000_000
NODES_PER_BATCH = 1000
MOST_ATTENDING = 3000  # nodes that all attend to each other
MOST_FOR_RWSE = 1000  # nodes of a graph, since its cost grows with their square
BYTES_PER_ACTIVATION = 32  # measured for ALS+ and GatedGCN, for each node or edge in one channel
MEMORY_SHARE = 0.6

COMMON = {
    "dataset.node_encoder": True,
    "dataset.node_encoder_name": "LinearNode",
    "dataset.node_encoder_bn": False,
    "dataset.edge_encoder_bn": False,
    "model.type": "custom_gnn",
    "model.graph_pooling": "mean",
    "gnn.residual": True,
    "gnn.act": "gelu",
    "train.auto_resume": True,
    "optim.optimizer": "adamW",
    "optim.base_lr": 0.005,
    "optim.beta2": 0.95,
    "optim.fused": True,
    "optim.weight_decay": 0.01,
    "optim.clip_grad_norm": True,
    "optim.scheduler": "cosine_with_warmup",
    "optim.num_warmup_epochs": 5,
    "optim.max_epoch": 100,
    "round": 8,
}
RWSE = {
    "dataset.node_encoder_name": "LinearNode+RWSE",
    "posenc_RWSE.enable": True,
    "posenc_RWSE.model": "Linear",
    "posenc_RWSE.dim_pe": 4,
    "posenc_RWSE.raw_norm_type": "BatchNorm",
    "posenc_RWSE.kernel.times_func": "range(2,9)",
}


class Design:
    """The models for a request. Making one reads the data, and checks its split."""

    def __init__(self, request: Request, cache: str, kept: dict[str, Any] | None = None) -> None:
        settings, parsed = data_settings(request, cache, kept)
        self.request, self.shared = request, settings | COMMON | (kept or {})
        self.widths: dict[str, int] = {}
        config = resolve(self.shared | request.settings | {"gnn.layer_type": "linear"})
        self.dataset = load(config, parsed=parsed)
        del parsed
        is_drawn = SplitRule.of(config).is_drawn
        self.has_fixed_split = not is_drawn or config.dataset.split_seed is not None
        seeds = range(1 if self.has_fixed_split else request.seeds)  # Each split may be refused.
        self.split, *_ = (split_for(config | {"seed": seed}, self.dataset) for seed in seeds)
        graphs = self.dataset.graphs
        self.shared["metric_best"] = with_metric(config, self.dataset).metric_best
        self.sizes = torch.tensor([(graph.num_nodes, graph.num_edges) for graph in graphs])
        if (size := int(self.sizes.sum())) > MOST_NODES_AND_EDGES:
            raise InputError(
                f"{request.data} has {size:,} nodes and edges, and `compare` takes at most "
                f"{MOST_NODES_AND_EDGES:,}. Use a sample of it, or `train`."
            )
        self.largest, self.has_edge_features = int(self.sizes[:, 0].max()), "edge_attr" in graphs[0]
        self.parts: dict[str, Any] = {}
        self.runs_in_memory = math.inf
        if len(graphs) > 1:
            self.choose_batches(len(graphs))
        else:
            self.choose_parts(
                size * (2 if with_direction(config, graphs).dataset.to_undirected else 1)
            )
        self.shared |= kept or {}

        config = resolve(self.unsized("alsplus") | {"gnn.dim_inner": 2 * NARROWEST})
        self.first = prepare_run(config, self.dataset, self.split)
        share = self.first.config.share
        self.share = {f"share.{key}": value for key, value in share.items()}
        columns = share.dim_in + share.dim_out
        self.parameters = request.parameters or max(PARAMETERS, PARAMETERS_PER_COLUMN * columns)
        self.counts = {split: int(self.first.masks[split].sum()) for split in SPLITS}

    def choose_batches(self, graphs: int) -> None:
        by_nodes = round(NODES_PER_BATCH * graphs / int(self.sizes[:, 0].sum()))
        self.shared["train.batch_size"] = max(min(by_nodes, 64, graphs // 8), 4)
        if self.dataset.task.level == "graph":
            nodes = int(self.sizes[:, 0].median())
            self.shared |= {"model.graph_pooling": "mean_and_sum", "model.typical_nodes": nodes}

    def choose_parts(self, size: int) -> None:
        """Choose the parts in which gps attends, and in which all train if memory is short."""
        self.shared |= {"gnn.dropout": 0.1, "optim.base_lr": 0.01}
        layers = int(self.request.settings.get("gnn.layers_mp", LAYERS))
        width = math.sqrt((self.request.parameters or PARAMETERS) / (3 * max(layers, 1)))
        memory = torch.cuda.mem_get_info()[1] if self.request.has_gpu else usable_memory()
        needed = BYTES_PER_ACTIVATION * size * max(layers, 1) * width
        self.runs_in_memory = MEMORY_SHARE * memory / needed
        if self.shared["dataset.task"] != "link_pred":
            steps = max(1 / self.runs_in_memory, 2 * self.largest / MOST_ATTENDING)
            count = self.shared.get("train.train_parts", min(2 * math.ceil(steps), self.largest))
            self.parts = {"train.sampler": "cluster", "train.train_parts": count}
            self.parts["train.batch_size"] = 2

    @property
    def is_cut(self) -> bool:
        was_cut = "train.train_parts" in self.shared  # when release 0.1 began the comparison
        return bool(self.parts) and (self.runs_in_memory < 1 or was_cut)

    @property
    def gps_attends_in_parts(self) -> bool:
        return bool(self.parts) and self.largest > MOST_ATTENDING

    @property
    def models(self) -> list[str]:
        can_attend = self.parts or self.largest <= MOST_ATTENDING
        return [name for name in CONTENDERS if name != "gps" or can_attend]

    @property
    def batches_per_pass(self) -> int:
        size = self.first.config.train.batch_size
        if len(self.sizes) > 1:
            return math.ceil(self.counts["train"] / size)
        return math.ceil(self.parts["train.train_parts"] / size) if self.is_cut else 1

    def unsized(self, name: str) -> dict[str, Any]:
        model = contender(name)
        settings = {"gnn.layers_mp": model.layers} | self.shared
        if model.range != "none" and len(self.sizes) > 1 and self.largest <= MOST_FOR_RWSE:
            settings |= RWSE
        if model.edge_features != "ignored" and self.has_edge_features:
            settings |= {"dataset.edge_encoder": True, "dataset.edge_encoder_name": "LinearEdge"}
        elif model.edge_features == "needed":
            settings |= {"dataset.edge_encoder": True, "dataset.edge_encoder_name": "DummyEdge"}
        if self.is_cut:
            settings |= self.parts
        settings |= {**model.settings, **self.request.settings}
        if "gt.layer_type" in settings:
            if self.gps_attends_in_parts:
                settings |= self.parts | {"val.sampler": "cluster"}
            settings.setdefault("gt.layers", settings["gnn.layers_mp"])
            settings.setdefault("gt.dropout", settings.get("gnn.dropout", 0.0))
        return settings

    def settings(self, name: str) -> dict[str, Any]:
        """Return a model's settings, at the width whose parameters are nearest to the budget."""
        settings = self.unsized(name)
        keys = ["gnn.dim_inner", *["gt.dim_hidden"] * ("gt.layer_type" in settings)]
        if "gnn.dim_inner" in settings:
            return dict.fromkeys(keys, settings["gnn.dim_inner"]) | settings
        step = math.lcm(*(int(settings.get(key, 1)) for key in ("gt.n_heads", "gnn.als.heads")))

        def count(width: int) -> int:
            config = resolve(settings | dict.fromkeys(keys, width)) | self.share
            return count_parameters(build(config))

        if name not in self.widths:
            self.widths[name] = nearest_width(count, self.parameters, step)
        return settings | dict.fromkeys(keys, self.widths[name])

    def description(self) -> list[str]:
        return self.first.notes + self.caveats()

    def caveats(self) -> list[str]:
        applying = {
            "The graph is too large to be trained whole, so training sees parts of it, without the "
            "edges between them.": self.is_cut,
            "gps attends within parts of the graph, in testing too.": self.gps_attends_in_parts,
            f"gps is left out, since a graph has over {MOST_ATTENDING:,} nodes.": "gps"
            not in self.models,
        }
        return [line for line, applies in applying.items() if applies]


def nearest_width(count: Callable[[int], int], budget: int, step: int) -> int:
    """Find the width nearest to a budget. Small models show the parabola that counts follow."""
    samples = [step * math.ceil(NARROWEST / step) * factor for factor in (1, 2, 4)]
    curve = np.polyfit(samples, [count(width) for width in samples], 2)
    widths = np.arange(samples[0], 16_385, step)
    nearest = widths[np.abs(np.polyval(curve, widths) - budget).argsort()[:3]]
    return min(nearest.tolist(), key=lambda width: abs(count(width) - budget))
