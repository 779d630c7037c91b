"""Training on the parts of a single graph."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from support import raw_files
from support.commands import command, rows, timeless
from torch_geometric.data import Data

from graphgps_ext.datasets.generated import chains
from graphgps_ext.pipeline.parts import Parts
from graphgps_ext.runner.training.batches import CutGraph

CUT = "train.sampler cluster train.train_parts 6"


@pytest.mark.parametrize("evaluation", ["full_batch", "cluster"])
def test_a_batch_of_all_parts_trains_as_the_whole_graph_does(evaluation):
    line = "train --cfg demo/chains-ALS optim.max_epoch 5 gnn.dropout 0 accelerator cpu"
    command(f"{line} out_dir whole")
    command(f"{line} out_dir cut {CUT} train.batch_size 6 val.sampler {evaluation}")
    for split in "train", "val", "test":
        whole, cut = (timeless(f"{n}/chains-ALS/0/{split}/stats.json") for n in ("whole", "cut"))
        assert [row["loss"] for row in cut] == pytest.approx([r["loss"] for r in whole], abs=2e-3)


@pytest.mark.parametrize("evaluation", ["full_batch", "cluster"])
@pytest.mark.parametrize("size", [1, 3])
def test_each_node_counts_once(size, evaluation, lent_config):
    settings = lent_config(f"train.batch_size 2 train.train_parts 7 val.sampler {evaluation}")
    graph = Data(x=torch.arange(200)[:, None], edge_index=chains(count=10).edge_index)
    masks = {split: torch.arange(200) % 3 == k for k, split in enumerate(("train", "val", "test"))}
    team = [
        CutGraph(graph, Parts(settings, graph), masks, settings, rank, size) for rank in range(size)
    ]
    trained = [batch for member in team for batch, counts in member.training(0, 0) if counts]
    seen = [batch.x[batch.train_mask] for batch in trained]
    for batch, splits in (pair for member in team for pair in member.evaluation()):
        seen += [batch.x[batch[f"{split}_mask"]] for split in splits]
    assert max(batch.num_nodes for batch in trained) <= 64
    assert sorted(torch.cat(seen).flatten().tolist()) == list(range(200))


@pytest.mark.parametrize("evaluation", ["full_batch", "cluster"])
def test_hoga_trains_on_parts_and_predictions_have_the_reported_score(evaluation):
    raw_files.WRITERS["Actor"](Path("datasets"), "Actor")
    command(
        f"train --cfg node/actor-HoGA-GAT optim.max_epoch 3 {CUT} train.batch_size 2 "
        f"val.sampler {evaluation} num_workers 1"
    )
    run = Path("results/actor-HoGA-GAT/0")
    command(f"predict {run}")
    table = pd.read_csv(run / "predictions/test.csv")
    labels = torch.load("datasets/Actor/processed/data.pt", weights_only=False)[0]["y"]
    chances = torch.tensor(table.filter(like="probability").to_numpy())
    loss = torch.nn.functional.nll_loss(chances.log(), labels[table["node"].tolist()])
    best = rows(run / "run.json")[0]["best_epoch"]
    assert loss == pytest.approx(rows(run / "test/stats.json")[best]["loss"], abs=1e-4)
