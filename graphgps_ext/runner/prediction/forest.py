"""A random forest, which shows what can be had without a graph network."""

from __future__ import annotations

import io
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.utils import degree, scatter

from graphgps_ext.errors import InputError, needing_extra
from graphgps_ext.machine.files import replace_file

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestRegressor

FORMAT_VERSION = 1
MOST_TREES, TREES_AT_ONCE = 200, 10
MOST_VALUES = 25_000_000  # in the leaves of all trees
FINGERPRINT_RADIUS, FINGERPRINT_LENGTH = 2, 2048
SHARE_SCALE = 1e-3  # so small that the shares of known labels do not choose the splits


def fingerprints(smiles: Sequence[str]) -> Tensor:
    """Count the surroundings of each molecule's atoms (Morgan 1965; Rogers and Hahn 2010)."""
    with needing_extra("molecules"):
        from rdkit import Chem, rdBase
        from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(FINGERPRINT_RADIUS, fpSize=FINGERPRINT_LENGTH)
    with rdBase.BlockLogs():  # An unreadable molecule keeps its row, which stays empty in the end.
        molecules = [Chem.MolFromSmiles(text) or Chem.Mol() for text in smiles]
    counts = np.stack([generator.GetCountFingerprintAsNumPy(one) for one in molecules])
    return torch.from_numpy(counts.astype(np.float32))


class LinkFeatures:
    """A table with a row for each pair of nodes. Only the rows that are asked for are made."""

    def __init__(self, nodes: Tensor, pairs: Tensor) -> None:
        self.nodes, self.pairs = nodes, pairs

    def __len__(self) -> int:
        return self.pairs.size(1)

    def __getitem__(self, rows: Tensor) -> Tensor:
        first, second = self.nodes[self.pairs[:, rows]]
        return torch.cat([first + second, (first - second).abs()], dim=1)


def neighbourhood_features(batch: Batch, level: str) -> Tensor | LinkFeatures:
    """Describe each node, graph or link by the features and their means over neighbours."""
    x, (source, target) = batch.x.float(), batch.edge_index
    degrees = degree(target, len(x))
    means = torch.sparse_coo_tensor(
        torch.stack([target, source]), 1 / degrees[target], (len(x), len(x)), check_invariants=False
    )
    nodes = torch.cat([x, means @ x, degrees[:, None]], dim=1)
    if level == "link":
        return LinkFeatures(nodes, batch.edge_label_index)
    if level == "graph":
        pooled = (scatter(nodes, batch.batch, reduce=how) for how in ("mean", "sum"))
        return torch.cat([*pooled, batch.ptr.diff()[:, None]], dim=1)
    return nodes


class TrainingTable(NamedTuple):
    """What a forest grows from. This is stored, since pickled trees do not outlive scikit-learn."""

    features: np.ndarray
    targets: np.ndarray  # amounts or probabilities, with NaN for gaps
    has_classes: bool
    has_fingerprints: bool


class Forest:
    """One forest for all outputs. It gets `trees` trees, or as many as grow in `seconds`.

    Trees take no missing labels. So a gap is filled with the label's mean, and each leaf also
    learns the share of its rows that have the label, by which its vote is weighed.
    """

    def __init__(
        self, table: TrainingTable, threads: int, trees: int = MOST_TREES, seconds: float = math.inf
    ) -> None:
        from sklearn.ensemble import RandomForestRegressor

        self.table, deadline = table, time.monotonic() + seconds
        self.mean = np.nan_to_num(torch.from_numpy(table.targets).nanmean(0).numpy())
        targets = np.nan_to_num(table.targets - self.mean)
        self.scale = 1 if table.has_classes else np.where(targets.any(0), targets.std(0), 1)
        is_known = ~np.isnan(table.targets)
        self.has_gaps = ~is_known.all(0)
        targets = np.hstack([targets / self.scale, SHARE_SCALE * is_known[:, self.has_gaps]])
        self.model: RandomForestRegressor = RandomForestRegressor(
            max_features="sqrt" if table.has_classes else 1 / 3,
            max_leaf_nodes=max(MOST_VALUES // (MOST_TREES * targets.shape[1]), 2),
            n_jobs=threads,
            random_state=0,
            warm_start=True,
        )
        for count in range(TREES_AT_ONCE, trees + 1, TREES_AT_ONCE):
            self.model.set_params(n_estimators=count).fit(table.features, targets.squeeze())
            if time.monotonic() > deadline:
                break

    def predict(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the standard deviation over the trees, each as [rows, outputs]."""
        rows, outputs = features.numpy(), len(self.mean)
        total, squares, votes = np.zeros((3, len(rows), outputs))
        shares = np.ones_like(total)
        for tree in self.model.estimators_:
            leaves = tree.predict(rows, check_input=False).reshape(len(rows), -1)
            shares[:, self.has_gaps] = (leaves[:, outputs:] / SHARE_SCALE).clip(min=1e-9)
            total += leaves[:, :outputs]
            squares += leaves[:, :outputs] ** 2 / shares
            votes += shares
        mean = total / votes
        spread = np.sqrt((squares / votes - mean**2).clip(min=0))
        values = mean * self.scale + self.mean
        values = values.clip(0, 1) if self.table.has_classes else values
        return torch.from_numpy(values).float(), torch.from_numpy(spread * self.scale).float()

    def store(self, path: Path) -> None:
        arrays = self.table._asdict()
        arrays.update(format_version=FORMAT_VERSION, trees=len(self.model.estimators_))
        np.savez_compressed(content := io.BytesIO(), **arrays)
        replace_file(path, content.getvalue())

    @classmethod
    def regrown(cls, path: Path, threads: int) -> Forest:
        with np.load(path) as file:
            if (version := file["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} has the format version {version}. Update graphgps_ext.")
            table = TrainingTable(*(file[name] for name in TrainingTable._fields))
            return cls(table, threads, int(file["trees"]))
