"""Finding the features from which alone a label follows."""

import numpy as np
import torch

from graphgps_ext.datasets.user_files import UserGraphs

FEWEST_ROWS, MOST_ROWS, MOST_LABELS = 20, 2000, 40
CHANCE = 1e-4  # that an unrelated column is named


def giveaway_columns(graphs: UserGraphs, level: str, are_classes: bool) -> dict[str, list[str]]:
    """Name the node features that give each label of a "node" or a "graph" away, if any do."""
    some, is_pooled = graphs.graphs[:: len(graphs) // MOST_ROWS + 1], level != "node"
    x = torch.cat([g.x.float().mean(0, keepdim=True) if is_pooled else g.x.float() for g in some])
    y = torch.cat([g.y.reshape(1 if is_pooled else len(g.x), -1) for g in some]).double()
    y[(y < 0) & are_classes] = torch.nan
    names, found = np.array(graphs.column_names("x"), object), {}
    for label, column in zip(graphs.schema.labels or ["y"] * y.size(1), y.T.numpy()[:MOST_LABELS]):
        if len(places := giveaways(x.numpy(), column, are_classes).nonzero()[0]) and len(names):
            found[label] = list(names[places])
    return found


def giveaways(features: np.ndarray, labels: np.ndarray, are_classes: bool) -> np.ndarray:
    """Return a mask of the columns that give `labels` away. NaN is a missing label."""
    rows = (~np.isnan(labels)).nonzero()[0]
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    features, labels = np.nan_to_num(features[rows], nan=-1e30), labels[rows]
    kinds, sizes = np.unique(labels, return_counts=True)
    if len(rows) < FEWEST_ROWS or len(rows) - sizes.max() < 5:
        return np.zeros(features.shape[1], bool)
    order = features.argsort(0)
    is_tied = np.diff(np.take_along_axis(features, order, 0), axis=0) == 0
    steps = np.diff(labels[order], axis=0)
    is_function = ~(is_tied & (steps != 0)).any(0)
    is_lookup = (sizes.max() / len(rows)) ** is_tied.sum(0) < CHANCE
    if are_classes:
        is_threshold = ((steps != 0).sum(0) == len(kinds) - 1) & (2 * len(kinds) < len(rows))
        return is_function & (is_lookup | is_threshold)
    is_lookup &= 2 * is_tied.sum(0) > len(rows)
    with np.errstate(all="ignore"):
        own, theirs = features.astype(float) - features.mean(0, float), labels - labels.mean()
        is_linear = np.abs(theirs @ own) > 0.999 * np.linalg.norm(own, axis=0) * np.linalg.norm(
            theirs
        )
    return is_linear | (is_function & (is_lookup | (steps >= 0).all(0) | (steps <= 0).all(0)))
