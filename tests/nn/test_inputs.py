"""Dropout and the first layer, on dense and sparse features."""

import pytest
import torch

from graphgps_ext import ALSConv
from graphgps_ext.nn.dropout import dropout
from graphgps_ext.nn.sparse_input import InputLinear, sparse_if_faster


def words(share):
    return (1 + torch.rand(200, 500)) * (torch.rand(200, 500) < share)


@pytest.mark.parametrize("sparse", [False, True])
def test_dropout_scales_what_it_keeps(sparse):
    x = words(0.2)
    given = x.to_sparse() if sparse else x
    out = dropout(given, 0.25, training=True)
    assert out.layout == given.layout and dropout(given, 0.25, training=False) is given
    kept = out.to_dense() != 0
    assert kept.sum() / x.count_nonzero() == pytest.approx(0.75, abs=0.01)
    torch.testing.assert_close(out.to_dense()[kept], x[kept] / 0.75)


def test_mostly_zero_features_become_sparse_once():
    x, full = words(0.01), words(0.5)
    assert sparse_if_faster(x).is_sparse and sparse_if_faster(x) is sparse_if_faster(x)
    assert sparse_if_faster(full) is full


def test_the_first_layer_is_linear_also_after_its_input_changes():
    layer, x, grad = InputLinear(500, 7), words(0.01), torch.randn(200, 7)
    for _ in range(2):
        outs = layer(x), x @ layer.weight.T + layer.bias
        results = [[out, *torch.autograd.grad(out, layer.parameters(), grad)] for out in outs]
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
        x.mul_(2)


def test_an_adjacency_of_torch_sparse():
    sparse = pytest.importorskip("torch_sparse")
    edge_index, conv, x = torch.randint(9, (2, 40)), ALSConv(4, 4), torch.randn(9, 4)
    adjacency = sparse.SparseTensor(row=edge_index[1], col=edge_index[0], sparse_sizes=(9, 9))
    torch.testing.assert_close(conv(x, adjacency), conv(x, edge_index), atol=1e-4, rtol=0)
