"""The training, validation and test parts of a graph's nodes or a set's graphs, as masks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence, Sized
from pathlib import Path
from typing import IO
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import index_to_mask

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import InputError

OWN_STREAM = 2026
NO_STANDARD_SPLIT = (
    "This set has no standard split. Set dataset.split_mode to random, or name a "
    "dataset.split_file."
)


def standard(graph: Data, index: int) -> dict[str, Tensor]:
    """Return the set's own split number `index`."""
    if not all(f"{split}_mask" in graph for split in SPLITS):
        raise InputError(NO_STANDARD_SPLIT)
    columns = [graph[f"{split}_mask"].reshape(graph.num_nodes, -1).T for split in SPLITS]
    return choose(columns, index, "this set")


def standard_of_graphs(graphs: Sized, index: int) -> dict[str, Tensor]:
    """Return the split that a set of graphs lists in `split_idxs`."""
    if (parts := getattr(graphs, "split_idxs", None)) is None:
        raise InputError(NO_STANDARD_SPLIT)
    masks = [index_to_mask(torch.as_tensor(part).long(), len(graphs))[None] for part in parts]
    return choose(masks, index, "this set")


def check_shares(shares: Sequence[float]) -> None:
    numbers = len(shares) == 3 and all(isinstance(share, (int, float)) for share in shares)
    if not numbers or min(shares) <= 0 or abs(sum(shares) - 1) > 1e-6:
        raise InputError(
            f"dataset.split must be three positive shares that sum to 1, not {shares}."
        )


def random(
    classes: np.ndarray, shares: Sequence[float], seed: int, index: int
) -> dict[str, Tensor]:
    """Draw a split in which each class has the same share of every part.

    The stream of random numbers is its own. NumPy's usual one for a seed may have placed the
    labels too, as it did Minesweeper's mines.
    """
    generator = np.random.default_rng([seed, index, OWN_STREAM])
    order = generator.random(len(classes)).argsort()
    if not classes.any():
        return in_shares(order, shares)
    order = order[classes[order].argsort(kind="stable")]
    _, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
    rank = np.arange(len(order)) - (starts - generator.random(len(sizes))).repeat(sizes)
    return in_shares(order[(rank / sizes.repeat(sizes)).argsort(kind="stable")], shares)


def random_groups(
    classes: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int, index: int
) -> dict[str, Tensor]:
    """Draw a split that keeps the rows of a group together, and shares each class out.

    A large class of under three groups could not be in every part. The groups are then ignored,
    as they must be for a set of a few graphs in many numberings, such as CSL.
    """
    groups = pd.factorize(groups)[0]
    of_rows = classes[np.unique(groups, return_index=True)[1]][groups]
    members = [(of_rows == one).nonzero()[0] for one in np.unique(of_rows)]
    numbers = [pd.factorize(groups[rows])[0] for rows in members]
    stuck = sum(len(own) for own in numbers if own.max() < 2)
    if groups.max() + 1 == len(groups) or 4 * stuck > len(groups):
        return random(classes, shares, seed, index)
    generator = np.random.default_rng([seed, index, OWN_STREAM])
    masks = {split: torch.full((len(groups),), split == "train") for split in SPLITS}
    for rows, own in zip(members, numbers):
        if own.max() >= 2:
            for split, mask in in_shares(generator.permutation(own.max() + 1), shares, own).items():
                masks[split][rows] = mask
    return masks


def by_scaffolds(
    scaffolds: Sequence[str], shares: Sequence[float], seed: int, index: int
) -> dict[str, Tensor]:
    """Keep equal scaffolds together. Training takes those that would fill half another part."""
    check_shares(shares)
    groups = pd.factorize(np.array(scaffolds, object))[0]
    if len(sizes := np.bincount(groups)) < len(SPLITS):
        raise InputError(
            f"The molecules have {len(sizes)} scaffolds, too few for three parts. Give --split "
            "random, or dataset.split_mode random."
        )
    order = np.random.default_rng([seed, index, OWN_STREAM + 1]).permutation(len(sizes))
    large = sizes * (sizes > max(len(groups) * min(shares[1:]) / 2, 1))
    return in_shares(order[(-large[order]).argsort(kind="stable")], shares, groups)


def in_shares(
    order: np.ndarray, shares: Sequence[float], groups: np.ndarray | None = None
) -> dict[str, Tensor]:
    """Cut an order of the rows, or of their `groups`, into three parts of which none is empty."""
    check_shares(shares)
    groups = np.arange(len(order)) if groups is None else groups
    sizes = np.bincount(groups)[order]
    bounds = [round(len(groups) * sum(shares[:count])) for count in (1, 2)]
    first, second = np.searchsorted(sizes.cumsum() - sizes / 2, bounds)
    second = min(max(second, 2), len(order) - 1)
    first = min(max(first, 1), second - 1)
    part = np.zeros(len(order), np.int8)
    part[order[max(first, 0) :]], part[order[second:]] = 1, 2
    return choose([torch.from_numpy(part[groups] == n)[None] for n in range(3)], 0, "dataset.split")


def from_file(path: Path, count: int, index: int, unit: str = "node") -> dict[str, Tensor]:
    """Read a split from an .npz of train, val and test: ids or masks, with a row for each split."""
    arrays = {part_name(key): array for key, array in read_npz(path).items()}
    if missing := [split for split in SPLITS if split not in arrays]:
        raise InputError(f"{path} has no array '{missing[0]}', only {', '.join(arrays)}.")
    masks = [as_masks(arrays[split], count, f"'{split}' in {path}", unit) for split in SPLITS]
    return choose(masks, index, str(path), unit)


def read_npz(
    path: Path, opener: Callable[[Path], IO[bytes]] = lambda path: path.open("rb")
) -> dict[str, np.ndarray]:
    try:
        with opener(path) as content, np.load(content) as file:
            return dict(file)
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"Cannot read {path} as an .npz file of plain arrays: {error}") from None


def part_name(key: str) -> str:
    """Normalise a part's name, so that valid, Validation and val_masks all give `val`."""
    word = key.lower().split("_")[0]
    return "val" if word in ("valid", "validation") else word


def as_masks(array: np.ndarray, count: int, what: str, unit: str = "node") -> Tensor:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or (array % 1 != 0).any():
        raise InputError(f"{what} must hold {unit} ids or a mask, with one row for each split.")
    if count in array.shape and np.isin(array, (0, 1)).all():
        rows = np.atleast_2d(array if array.shape[-1] == count else array.T)
        return torch.from_numpy(rows.astype(bool))
    if array.dtype == bool:
        raise InputError(f"{what} has the shape {list(array.shape)}, for {count} {unit}s.")
    if (outside := array[(array < 0) | (array >= count)]).size:
        raise InputError(f"{what} names {unit} {outside[0]}, but ids run from 0 to {count - 1}.")
    ids = torch.from_numpy(np.atleast_2d(array.squeeze()).astype(np.int64))
    return torch.zeros(len(ids), count, dtype=torch.bool).scatter_(1, ids, True)


def choose(
    candidates: Sequence[Tensor], index: int, source: str, unit: str = "node"
) -> dict[str, Tensor]:
    """Return row `index` of each part's masks. A part with a single row serves every split."""
    count = min((len(rows) for rows in candidates if len(rows) > 1), default=1)
    if not 0 <= index < count:
        raise InputError(f"There is no split {index}: {source} has {count}, numbered from 0.")
    chosen = (rows[index % len(rows)].bool() for rows in candidates)
    masks = dict(zip(SPLITS, chosen))
    for split, mask in masks.items():
        if not mask.any():
            raise InputError(f"The {split} part of {source} is empty.")
    for first, second in itertools.combinations(SPLITS, 2):
        if shared := int((masks[first] & masks[second]).sum()):
            raise InputError(f"The {first} and {second} parts of {source} share {shared} {unit}s.")
    return masks
