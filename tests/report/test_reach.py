"""Influence by distance, and `graphgps-ext reach`."""

from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from support import raw_files
from support.commands import command
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from graphgps_ext import ppr
from graphgps_ext.report.influence import influence_by_hop
from graphgps_ext.report.reach import measure_reach

pytestmark = pytest.mark.usefixtures("workplace")


def test_the_influence_of_pagerank_is_a_row_of_its_dense_inverse(lent_config):
    nodes, alpha = torch.arange(12), 0.2
    edges = to_undirected(torch.stack([nodes[:-1], nodes[1:]]))
    weight = 1 / edges[1].bincount()[edges[1]]
    matrix = np.zeros((12, 12))
    matrix[edges[1], edges[0]] = weight
    row = alpha * np.linalg.inv(np.eye(12) - (1 - alpha) * matrix)[3]

    def model(batch):
        return ppr(batch.x, edges, weight, alpha, tol=1e-7), None

    (shares,) = influence_by_hop(model, lent_config(), Data(torch.randn(12, 2), edges), [3])
    np.testing.assert_allclose(shares, np.bincount((nodes - 3).abs(), row), atol=1e-6)


def test_a_gat_ends_at_its_depth_and_als_does_not(capsys):
    for model in "ALS", "GAT":
        options = "optim.max_epoch 2 train.enable_ckpt True gnn.als.alpha 0"
        command(f"train --cfg demo/chains-{model} {options}")
    als, gat = (measure_reach(Path(f"results/chains-{model}/0"), 8) for model in ("ALS", "GAT"))
    assert gat.shares[2] > 0 == gat.shares[3:].sum() and not gat.alphas
    assert als.shares[8] > 1e-5 and als.shares.sum() == pytest.approx(1)
    logits = torch.load("results/chains-ALS/0/ckpt/best.ckpt")["state_dict"]
    expected = 0.01 + 0.98 * logits["model.network.conv.alpha_logit"].sigmoid()
    np.testing.assert_allclose(als.alphas, expected)

    command("reach --run results/chains-ALS/0 --run results/chains-GAT/0 --nodes 8")
    assert f"chains-GAT/0: influence comes from a mean distance of {gat.mean_distance:.2f}" in (
        capsys.readouterr().out
    )
    assert imread("reach.png").std() > 0.02


def test_a_graph_model_on_atoms_reaches_as_far_as_its_hops():
    raw_files.molecules(Path("datasets"), "peptides-func")
    command("train --cfg lrgb/peptides-func-HoGA gnn.layers_mp 1 optim.max_epoch 1")
    shares = measure_reach(Path("results/peptides-func-HoGA/0"), 12).shares
    assert shares[3] > 0 == shares[4:].sum()
