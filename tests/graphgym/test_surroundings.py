"""ALS+ is a whole block: what stands around it in a config does not change its network."""

from argparse import Namespace
from pathlib import Path

import pytest
import torch
from support.graphs import mesh
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym import create_model, register
from torch_geometric.graphgym.config import cfg, load_cfg

from graphgps_ext import ALSPlusConv
from graphgps_ext.graphgym.adapters import LocalModel, ResidualBlock
from graphgps_ext.hosts.keeping_results import changes_since
from graphgps_ext.pipeline.networks.lrgb_networks import Block
from graphgps_ext.pipeline.resolving import read_config

NORMS = "l2norm", "head_l2norm", "batchnorm"
CHANGED = "gnn.head_l2norm False, gnn.batchnorm False, dataset.node_encoder_bn False"


def some_batch(width=8):
    edge_index, nodes = mesh(3)
    return Batch.from_data_list([Data(torch.randn(nodes, width), edge_index, y=torch.zeros(nodes))])


def convs(model):
    return [part for part in model.modules() if isinstance(part, ALSPlusConv)]


def by_graphgym(path, overrides):
    load_cfg(cfg, Namespace(cfg_file=str(path), opts=overrides))
    return cfg


@pytest.mark.parametrize("read", [by_graphgym, read_config])
@pytest.mark.parametrize(
    ("in_file", "overrides", "expected"),
    [
        ("layer_type: ALSPlus", "", [False, False, False]),
        ("layer_type: alsplus, l2norm: True", "gnn.batchnorm True", [True, False, True]),
        ("layer_type: gcnconv", "gnn.layer_type alsplus", [False, False, False]),
        ("layer_type: alsplus", "gnn.layer_type als", [True, True, True]),
        ("layer_type: alsplus", "gnn.alsplus.version 1", [True, True, True]),
    ],
)
def test_selecting_it_changes_only_what_is_not_set(
    config, tmp_path, read, in_file, overrides, expected
):
    (path := tmp_path / "a.yaml").write_text(f"gnn: {{{in_file}}}")
    settings = read(path, overrides.split())
    assert [settings.gnn[name] for name in NORMS] == expected
    if read is by_graphgym:
        cfg.merge_from_list(["seed", 1])
        assert [cfg.gnn[name] for name in NORMS] == expected


@pytest.mark.parametrize(("layer", "changes"), [("als", ""), ("alsplus", "version (1, now 2)")])
def test_a_hosts_results_of_release_0_1_go_on_unless_their_layer_changed(
    config, tmp_path, layer, changes
):
    (stored := tmp_path / "config.yaml").write_text("gnn: {alsplus: {heads: 1, min_alpha: 0.01}}")
    config.gnn.layer_type = layer
    found = changes_since(stored, set())
    assert found.endswith(changes) and bool(found) == bool(changes)


def test_a_line_says_what_has_changed(config, workplace, capsys):
    Path("a.yaml").write_text("gnn: {layer_type: alsplus, l2norm: True}")
    by_graphgym("a.yaml", [])
    ours = read_config({"gnn.layer_type": "alsplus", "gnn.l2norm": True})
    for said in capsys.readouterr().out, *ours.share.notes:
        assert f"alsplus changes defaults that the config does not set: {CHANGED}" in said


@pytest.mark.parametrize("stage", ["stack", "skipsum"])
def test_the_stock_model_adds_nothing_to_it(config, stage):
    config.merge_from_list(["gnn.layer_type", "alsplus", "gnn.stage_type", stage])
    config.gnn.update(batchnorm=True, l2norm=True)
    config.gnn.update(dim_inner=8, dropout=0.3, layers_post_mp=1, head="node")
    model, batch = create_model(to_device=False, dim_in=8, dim_out=3).model.eval(), some_batch()
    first, second = convs(model)
    expected = second(first(batch.x, batch.edge_index), batch.edge_index)
    torch.testing.assert_close(model.mp(batch).x, expected)
    assert (first.dropout, first.depth, cfg.gnn.l2norm) == (0.3, 2, True)


def test_a_stack_of_other_layers_keeps_its_last_norm(config):
    config.gnn.update(layer_type="als", dim_inner=8, stage_type="skipsum", head="node")
    model = create_model(to_device=False, dim_in=8, dim_out=3).model
    torch.testing.assert_close(model.mp(some_batch()).x.norm(dim=1), torch.ones(9))


def test_a_head_of_two_layers_keeps_the_size_of_its_input(config):
    sizes = []
    for layer in "als", "alsplus":
        config.merge_from_list(["gnn.layer_type", layer, "gnn.layers_post_mp", 2])
        mlp = register.head_dict["node"](8, 1).layer_post_mp
        sizes.append(float(mlp(1e4 * torch.randn(9, 8)).detach().abs().max()))
    assert sizes[0] < 5 and sizes[1] > 100


@pytest.mark.parametrize("residual", [False, True])
def test_blocks_and_gps_layers_add_nothing_to_it(lent_config, residual):
    lent_config(f"gnn.layer_type alsplus gnn.residual {residual}")
    batch, local = some_batch(), LocalModel("alsplus", 8)
    for block in Block(8), ResidualBlock("alsplus", 8, 8, residual=residual, ffn=True):
        expected = convs(block)[0](batch.x, batch.edge_index)
        torch.testing.assert_close(block(batch.clone()).x, expected)
    local.lent_batch = batch
    torch.testing.assert_close(batch.x + local(batch.x), local.conv(batch.x, batch.edge_index))


@pytest.mark.parametrize("layer", ["als", "hoga", "alsplus"])
def test_ffn_decides_whether_a_block_has_a_feed_forward_part(lent_config, layer):
    def sizes(ffn):
        lent_config(f"gnn.layer_type {layer} gnn.ffn {ffn}")
        blocks = Block(8), ResidualBlock(layer, 8, 8, ffn=ffn)
        return [sum(part.numel() for part in block.parameters()) for block in blocks]

    added = 3 * 72 if layer == "alsplus" else 2 * 16 + (128 + 16) + (128 + 8)
    assert [size + added for size in sizes(False)] == sizes(True)


def test_the_feed_forward_part_is_that_of_gnnplus(lent_config):
    lent_config()
    block, batch = ResidualBlock("als", 8, 8, ffn=True), some_batch()
    first, _, _, second, _ = block.ffn.mlp
    x = block.ffn.before(batch.x + block.conv(batch.x, batch.edge_index).relu())
    torch.testing.assert_close(block(batch).x, block.ffn.after(x + second(first(x).relu())))
