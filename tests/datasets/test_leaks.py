"""Copies stay in one part, a salt has its parent's scaffold, and a giveaway is found."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import datasets
from torch_geometric.data import Data

from graphgps_ext.datasets import load_benchmark, splits
from graphgps_ext.datasets.copies import copy_groups
from graphgps_ext.datasets.generated import rings
from graphgps_ext.datasets.giveaways import giveaways
from graphgps_ext.datasets.scaffolds import scaffold

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_copies_are_the_isomorphic_graphs(seed):
    random, networks, graphs = np.random.default_rng(seed), [], []
    for _ in range(12):
        network = nx.gnm_random_graph(4, 3, int(random.integers(99))).to_directed()
        marks = random.permutation([0, 0, 0, 1])
        nx.set_node_attributes(network, dict(enumerate(marks)), "mark")
        networks.append(network)
        graphs.append(Data(torch.tensor(marks)[:, None], torch.tensor(list(network.edges)).T))
    groups = copy_groups(graphs)
    for first, second in zip(*np.triu_indices(12, 1)):
        are_copies = nx.is_isomorphic(networks[first], networks[second], dict.__eq__)
        assert (groups[first] == groups[second]) == are_copies


def test_one_ring_is_no_copy_of_two():
    assert list(copy_groups(rings(20))) == 2 * list(range(10))


@given(SEEDS)
def test_a_group_stays_together_and_each_class_is_in_every_part(seed):
    groups = np.random.default_rng(seed).permutation(np.arange(12).repeat(range(1, 13)))
    masks = splits.random_groups(groups % 3, groups, [0.6, 0.2, 0.2], seed, 0)
    parts = [set(groups[mask.numpy()]) for mask in masks.values()]
    assert sum(map(len, parts)) == 12 and sum(masks.values()).eq(1).all()
    assert all({group % 3 for group in part} == {0, 1, 2} for part in parts)


@pytest.mark.parametrize(
    "salt", ["Cl", "Cc1ccc(cc1)S(=O)(=O)O", "[O-]S(=O)(=O)c1ccccc1", "O.O=C(O)c1ccccc1"]
)
@pytest.mark.parametrize("parent", ["NCC1CC1", "C1CC[NH2+]CC1"])
def test_a_salt_has_the_scaffold_of_its_parent(parent, salt):
    assert scaffold(f"{salt}.{parent}") == scaffold(parent.replace("[NH2+]", "N"))


@given(SEEDS)
def test_giveaways_are_named_and_noise_is_not(seed):
    random = np.random.default_rng(seed)
    amounts = random.normal(size=60)
    classes = np.digitize(amounts, np.quantile(amounts, [0.3, 0.6]))
    noise = [random.normal(size=60), random.integers(3, size=60), amounts + random.normal(size=60)]
    columns = np.stack([amounts, (classes * 2) % 3, *noise], axis=1)
    assert list(giveaways(columns, classes * 1.0, True).nonzero()[0]) == [0, 1]
    assert list(giveaways(columns, np.exp(amounts), False).nonzero()[0]) == [0]


def numbered(first, count):
    return [
        Data(torch.full((2, 1), n), torch.tensor([[0], [1]])) for n in range(first, first + count)
    ]


class ByFlag(list):
    def __init__(self, train=True):
        super().__init__(numbered(0, 20) if train else numbered(50, 5))


class ByName(list):
    def __init__(self, split):
        super().__init__(numbered(*{"train": (0, 18), "valid": (18, 2), "test": (50, 5)}[split]))


@pytest.mark.parametrize("kind", [ByFlag, ByName])
def test_a_class_of_pyg_keeps_its_own_test_part(kind, monkeypatch):
    monkeypatch.setattr(datasets, kind.__name__, kind, raising=False)
    graphs = load_benchmark(f"PyG-{kind.__name__}", "none", ".")
    train, val, test = ([int(graphs[n].x[0]) for n in part] for part in graphs.split_idxs)
    assert sorted(train + val) == list(range(20)) and len(val) == 2 and test == list(range(50, 55))
