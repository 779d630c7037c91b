"""Encodings, structural features, and the splits by scaffold and of links."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler
from torch_geometric.data import Data

from graphgps_ext.datasets import splits
from graphgps_ext.datasets.encoding import Encoding
from graphgps_ext.datasets.link_splits import distinct_links, hold_out_links
from graphgps_ext.transforms import structural

NAN = torch.nan
SEEDS = st.integers(0, 1000)


@given(SEEDS)
def test_numbers_are_scaled_as_by_scikit_learn(seed):
    rows = np.random.default_rng(seed).normal([5e4, 0, 3], [2e4, 1e-3, 0], (30, 3)).astype("f4")
    encoding = Encoding.fit(torch.tensor(rows[:20]), list("abc"), {}, scales=True)
    expected = StandardScaler().fit(rows[:20].astype(float)).transform(rows.astype(float))
    np.testing.assert_allclose(encoding.apply(torch.tensor(rows), {}), expected, atol=1e-5)


def test_gaps_flags_and_unseen_categories():
    rows = torch.tensor([[1, 0, 0], [3, 1, 0], [NAN, 1, 2], [2, 0, 2], [2, 0, 1]])
    names, old = ["age", "flag", "city"], {"city": ["lima", "rare", "oslo"]}
    encoding = Encoding.fit(rows, names, old, scales=False)
    new = torch.tensor([[NAN, 1, 0], [7, NAN, 1], [7, 0, 2]])
    result = encoding.apply(new, {"city": ["oslo", "unseen", "rare"]})
    expected = [[2, 1, 1, 0, 1], [7, 0.4, 0, 0, 0], [7, 0, 0, 0, 0]]
    torch.testing.assert_close(result, torch.tensor(expected))
    assert "city (2) as categories; age with gaps filled" in encoding.description()


@given(SEEDS, st.integers(1, 12), st.integers(0, 30), st.sampled_from([5, 10**7]))
def test_structural_features_equal_dense_powers(seed, nodes, edges, block):
    ends = np.random.default_rng(seed).integers(nodes, size=(2, edges))
    counts = np.zeros((nodes, nodes))
    np.add.at(counts, tuple(ends), 1)
    links = (counts + counts.T > 0) * 1.0
    walk = links / links.sum(1, keepdims=True).clip(min=1)
    expected = [np.log1p(counts.sum(0)), np.log1p(counts.sum(1)), walk @ np.log1p(links.sum(1))]
    expected += [np.linalg.matrix_power(walk, steps).diagonal() for steps in (2, 3, 4)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(structural, "BLOCK_ENTRIES", block)
        found = structural.structural_features(ends, nodes)
    np.testing.assert_allclose(found, np.stack(expected, axis=1), atol=1e-6)


def test_a_hub_does_not_cost_the_square_of_its_degree():
    leaves = np.arange(1, 200_001)
    found = structural.structural_features(np.stack([0 * leaves, leaves]), len(leaves) + 1)
    np.testing.assert_allclose(found[:2, 3:], [[1, 0, 1], [0, 0, 0]], atol=1e-4)


@given(SEEDS)
def test_each_class_has_its_share_of_each_part(seed):
    classes = np.zeros(500, int)
    classes[np.random.default_rng(seed).permutation(500)[:25]] = np.arange(25) // 20 + 1
    masks = splits.random(classes, [0.6, 0.2, 0.2], seed, 0)
    counts = np.stack([np.bincount(classes[mask], minlength=3) for mask in masks.values()])
    np.testing.assert_allclose(counts, np.outer([0.6, 0.2, 0.2], [475, 20, 5]), atol=1)
    other = splits.random(classes, [0.6, 0.2, 0.2], seed + 1, 0)
    assert not torch.equal(masks["test"], other["test"])


@given(SEEDS)
def test_a_group_is_in_one_part(seed):
    keys = np.append(np.random.default_rng(seed).integers(60, size=300), [99] * 100)
    masks = splits.by_scaffolds(list(map(str, keys)), [0.6, 0.2, 0.2], seed, 0)
    groups = [set(keys[mask]) for mask in masks.values()]
    assert sum(map(len, groups)) == len(set(keys)) and 99 in groups[0]
    assert [int(mask.sum()) for mask in masks.values()] == pytest.approx([240, 80, 80], abs=15)


@given(SEEDS)
def test_no_held_out_link_is_an_edge_in_any_direction(seed):
    ends = torch.from_numpy(np.random.default_rng(seed).integers(30, size=(2, 60)))
    ends = torch.cat([ends, ends[:, :20].flip(0), ends[:, :5]], dim=1)
    whole = Data(torch.ones(30, 1), ends, ends.T)
    links = splits.random(np.zeros(len(distinct_links(whole))), [0.6, 0.2, 0.2], seed, 0)
    graph, masks = hold_out_links(whole, links, seed, 0)

    def pairs(index):
        return {frozenset(pair) for pair in index.T.tolist() if pair[0] != pair[1]}

    listed, is_link = graph.edge_label_index, graph.edge_label == 1
    assert pairs(graph.edge_index) == pairs(listed[:, masks["train"] & is_link])
    assert pairs(listed[:, is_link]) == pairs(ends) and len(pairs(listed)) == 2 * len(pairs(ends))
    assert torch.equal(graph.edge_attr.T, graph.edge_index)
    assert all(is_link[mask].float().mean() == 0.5 for mask in masks.values())
