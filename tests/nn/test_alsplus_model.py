"""`ALSPlus`, the whole model."""

import pytest
import torch
from support.graphs import mesh

from graphgps_ext import ALSPlus
from graphgps_ext.datasets.generated import chains


@pytest.mark.parametrize(
    ("options", "width"), [({}, 8), ({"out_channels": 3}, 3), ({"jk": "cat"}, 8), ({"heads": 2}, 8)]
)
def test_it_is_called_as_pygs_models_are(options, width):
    (edge_index, nodes), model = mesh(3), ALSPlus(-1, 8, 2, edge_dim=-1, **options)
    x, edge_attr = torch.randn(nodes, 5), torch.randn(edge_index.size(1), 2)
    out = model(x, edge_index, torch.rand(len(edge_attr)), edge_attr)
    assert out.shape == (nodes, width) == (nodes, model.out_channels)
    assert not torch.allclose(out, model(x, edge_index, edge_attr=edge_attr))
    with pytest.raises(ValueError, match="without edge_dim"):
        ALSPlus(5, 8, 1)(x, edge_index, edge_attr=edge_attr)


def test_one_block_learns_a_class_from_the_far_end_of_a_path():
    data, model = chains(count=10), ALSPlus(5, 16, 1, 5)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(120):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(out := model(data.x, data.edge_index), data.y).backward()
        optimizer.step()
    assert (out.argmax(1) == data.y).float().mean() > 0.95
