"""Dividing the rows of a data set into training, validation and test, as a config asks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from graphgps_ext.common.config import Config
from graphgps_ext.common.conventions import DRAWN_SPLITS, SPLITS
from graphgps_ext.datasets import splits
from graphgps_ext.datasets.link_splits import distinct_links, hold_out_links
from graphgps_ext.datasets.scaffolds import scaffold
from graphgps_ext.datasets.user_files import UserGraphs
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.pipeline.loading import Dataset, Masks
from graphgps_ext.pipeline.version_1_splits import version_1_split


class SplitRule(NamedTuple):
    mode: str
    shares: Sequence[float]
    file: str
    seed: int
    number: int
    version: int

    @classmethod
    def of(cls, config: Config) -> SplitRule:
        data = config.dataset
        mode = "file" if data.split_file else data.split_mode
        check_choice("dataset.split_mode", mode, ("standard", *DRAWN_SPLITS, "file"))
        seed = config.seed if data.split_seed is None else data.split_seed
        return cls(mode, data.split, data.split_file, seed, data.split_index, data.version)

    @property
    def is_drawn(self) -> bool:
        return self.mode in DRAWN_SPLITS


def split_rows(dataset: Dataset, rule: SplitRule) -> Masks:
    """Return a mask over the rows for each part. A row without a label is in none."""
    draw = version_1_split if rule.version == 1 else draw_split
    drawing = rule.mode, rule.shares, rule.seed, rule.number
    if dataset.labels is None:
        return draw(dataset, np.zeros(len(distinct_links(dataset.graphs[0])), int), *drawing)
    labelled = dataset.labels.labelled
    if rule.is_drawn:
        drawn = draw(dataset, dataset.labels.classes[labelled].numpy(), *drawing)
        return {s: torch.zeros_like(labelled).masked_scatter(labelled, drawn[s]) for s in drawn}
    if rule.mode == "standard" and dataset.is_single:
        masks = splits.standard(dataset.graphs[0], rule.number)
    elif rule.mode == "standard":
        masks = splits.standard_of_graphs(dataset.graphs, rule.number)
    elif rule.file:
        masks = splits.from_file(Path(rule.file), len(labelled), rule.number, dataset.unit)
    else:
        raise InputError("dataset.split_mode is 'file', so dataset.split_file must name one.")
    return splits.choose([(mask & labelled)[None] for mask in masks.values()], 0, "what has labels")


def draw_split(
    dataset: Dataset,
    classes: np.ndarray,
    mode: str,
    shares: Sequence[float],
    seed: int,
    number: int,
) -> Masks:
    """Draw a split of the labelled rows, which have these classes. Copies stay in one part."""
    if mode == "scaffold":
        return splits.by_scaffolds(
            [*map(scaffold, dataset.labelled_smiles())], shares, seed, number
        )
    if dataset.copies is None:
        return splits.random(classes, shares, seed, number)
    return splits.random_groups(classes, dataset.copies, shares, seed, number)


def apply_split(dataset: Dataset, rows: Masks, rule: SplitRule) -> tuple[Any, Masks]:
    """Return the graphs as a run may see them, and the masks of what it predicts."""
    if dataset.labels is not None:
        return dataset.graphs, rows
    is_source = getattr(dataset.graphs, "is_source", None)
    graph, masks = hold_out_links(dataset.graphs[0], rows, rule.seed, rule.number, is_source)
    is_named = isinstance(dataset.graphs, UserGraphs)
    return replace(dataset.graphs, graphs=[graph]) if is_named else [graph], masks


def part_sizes(masks: Masks) -> str:
    return " / ".join(f"{int(masks[split].sum()):,}" for split in SPLITS)
