"""The training, validation and test parts of a graph's nodes or a set's graphs, as masks."""

import itertools
from collections.abc import Sequence, Sized
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import index_to_mask

from graphgps_ext.conventions import SPLITS
from graphgps_ext.errors import InputError

OWN_STREAM = 2026
NO_STANDARD_SPLIT = (
    "This set has no standard split. Set dataset.split_mode to random, or name a "
    "dataset.split_file."
)


def standard(graph: Data, index: int) -> dict[str, Tensor]:
    """The set's own split number `index`."""
    if not all(f"{split}_mask" in graph for split in SPLITS):
        raise InputError(NO_STANDARD_SPLIT)
    columns = [graph[f"{split}_mask"].reshape(graph.num_nodes, -1).T for split in SPLITS]
    return choose(columns, index, "this set")


def standard_of_graphs(graphs: Sized, index: int) -> dict[str, Tensor]:
    """The split that a set of graphs lists in `split_idxs`."""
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
    order = np.lexsort([generator.random(len(classes)), classes])
    _, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
    rank = np.arange(len(order)) - (starts - generator.random(len(sizes))).repeat(sizes)
    return in_shares(order[(rank / sizes.repeat(sizes)).argsort(kind="stable")], shares)


def in_shares(order: np.ndarray, shares: Sequence[float]) -> dict[str, Tensor]:
    check_shares(shares)
    count = len(order)
    parts = torch.from_numpy(order).tensor_split([round(count * sum(shares[:k])) for k in (1, 2)])
    return choose([index_to_mask(part, count)[None] for part in parts], 0, "dataset.split")


def by_groups(
    keys: Sequence[str], shares: Sequence[float], seed: int, index: int
) -> dict[str, Tensor]:
    """Equal keys stay together. A group that would fill half a held-out part is trained on."""
    check_shares(shares)
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    order = np.random.default_rng([seed, index]).permutation(len(sizes))
    order = order[sizes[order] <= max(len(keys) * min(shares[1:]) / 2, 1)]
    before = sizes[order].cumsum() - sizes[order]
    part = np.zeros(len(sizes), int)
    part[order[before < len(keys) * (shares[1] + shares[2])]] = 1
    part[order[before < len(keys) * shares[2]]] = 2
    masks = [torch.from_numpy(part[group] == number)[None] for number in range(3)]
    return choose(masks, 0, "the split by scaffolds, of which there are too few,")


def from_file(path: Path, count: int, index: int, unit: str = "node") -> dict[str, Tensor]:
    """An .npz with the arrays train, val (or valid) and test: ids or masks, a split a row."""
    arrays = {part_name(key): array for key, array in read_npz(path).items()}
    if missing := [split for split in SPLITS if split not in arrays]:
        raise InputError(f"{path} has no array '{missing[0]}', only {', '.join(arrays)}.")
    masks = [as_masks(arrays[split], count, f"'{split}' in {path}", unit) for split in SPLITS]
    return choose(masks, index, str(path), unit)


def read_npz(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as file:
            return dict(file)
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"Cannot read {path} as an .npz file of plain arrays: {error}") from None


def part_name(key: str) -> str:
    """`val` for valid, Validation, val_masks, valid_idx and the like."""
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
    """Row `index` of each part's masks. A part with a single row serves every split."""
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
