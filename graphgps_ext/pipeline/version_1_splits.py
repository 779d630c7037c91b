"""The splits that release 0.1 drew. It did not store them, so its runs need them drawn again."""

from collections.abc import Sequence

import numpy as np
import torch

from graphgps_ext.datasets import splits
from graphgps_ext.datasets.scaffolds import scaffold
from graphgps_ext.pipeline.loading import Dataset, Masks


def version_1_split(
    dataset: Dataset,
    classes: np.ndarray,
    mode: str,
    shares: Sequence[float],
    seed: int,
    number: int,
) -> Masks:
    random, count = np.random.default_rng([seed, number]), len(classes)
    if mode == "stratified":
        return splits.random(classes, shares, seed, number)
    if mode == "random":
        return splits.in_shares(random.permutation(count), shares)
    keys = [scaffold(smiles, of_parent=False) for smiles in dataset.labelled_smiles()]
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    order = order[sizes[order] <= max(count * min(shares[1:]) / 2, 1)]
    before, part = sizes[order].cumsum() - sizes[order], np.zeros(len(sizes), int)
    part[order[before < count * (shares[1] + shares[2])]] = 1
    part[order[before < count * shares[2]]] = 2
    masks = [torch.from_numpy(part[group] == n)[None] for n in range(3)]
    return splits.choose(masks, 0, "the split by scaffolds")
