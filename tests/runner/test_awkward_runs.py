"""Runs that are too small in places, or too large altogether."""

from pathlib import Path

import pytest
import torch
from support.commands import command, rows
from support.graphs import mesh
from support.isolated import run_python
from torch_geometric.data import Data

from graphgps_ext import HoGAGAT, MultiLayerALS, SingleLayerALS


@pytest.mark.parametrize("layer", ["ALS", "CustomGatedGCN", "GINE"])
def test_a_one_node_graph_alone_in_a_batch(layer):
    shapes = [mesh(1 + number % 2 * 2) for number in range(10)]
    graphs = [
        Data(torch.randn(nodes, 2), edges, torch.randn(edges.size(1), 2), torch.tensor([k % 2]))
        for k, (edges, nodes) in enumerate(shapes)
    ]
    torch.save(graphs, "graphs.pt")
    data = "dataset.format files dataset.dir . dataset.name graphs.pt dataset.node_encoder_bn True"
    data += " dataset.edge_encoder True dataset.edge_encoder_name LinearEdge train.batch_size 1"
    model = f"gt.batch_norm True gt.layer_type {layer}+Transformer optim.max_epoch 2"
    command(f"train --cfg demo/rings-GPS-ALS {data} {model}")
    assert len(rows("results/rings-GPS-ALS/0/train/stats.json")) == 2


@pytest.mark.parametrize("network", ["als_single", "als_multi", "hoga_gat", "hoga_grand"])
def test_smoothing_is_measured_on_hidden_features(network):
    options = f"model.type {network} gnn.layer_type {network.split('_')[0]} optim.max_epoch 3"
    command(f"train --cfg demo/chains-ALS {options} train.eval_smoothing_metrics True")
    norms = [row["emb_norm"] for row in rows("results/chains-ALS/0/val/stats.json")]
    assert len(set(norms)) == 3  # The input's would not change.


@pytest.mark.parametrize("network", [SingleLayerALS, MultiLayerALS, HoGAGAT])
@pytest.mark.parametrize("value", [0, 5])
def test_mostly_zero_features_that_are_edited_through_numpy(network, value):
    edge_index, nodes = mesh(6)
    model = network(nodes, 3, **({"max_hops": 1} if network is HoGAGAT else {})).eval()
    x = torch.eye(nodes)
    before = model(x, edge_index)
    x.numpy()[0, :1] = value
    x.data[1, 2] = 3 - value % 2 * 3
    torch.testing.assert_close(model(x, edge_index), model(x.clone(), edge_index))
    assert not torch.allclose(model(x, edge_index), before)


@pytest.mark.parametrize("key", ["gnn.dim_inner", "gnn.layers_mp", "gnn.hoga.heads"])
def test_a_size_past_the_limit_is_refused_at_once(key):
    with pytest.raises(SystemExit, match=rf"{key} is 100,000,000, and [\d,]+ is the most"):
        command(f"train --cfg demo/chains-ALS {key} 100000000")
    assert not Path("results").exists()


@pytest.mark.slow
def test_a_lack_of_memory_names_the_keys_to_lower(tmp_path):
    script = """
import resource, psutil
from graphgps_ext.cli import main
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 2**30] * 2)
main("train --cfg demo/chains-ALS model.type als_multi gnn.dim_inner 16384".split())
"""
    outcome = run_python(script, [], tmp_path)
    assert "Lower gnn.dim_inner" in outcome.output and "Traceback" not in outcome.output
