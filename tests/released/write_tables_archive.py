"""Store runs on a user's tables with a release, as tables/COMMIT.zip.

In an empty folder: PYTHONPATH=RELEASE python PATH/write_tables_archive.py COMMIT
"""

import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml
from torch_geometric.data import Data

from graphgps_ext.cli import main

NODES = 90
ALS = {"model": {"type": "als_multi"}, "gnn": {"layer_type": "als", "layers_mp": 1, "dim_inner": 8}}
HOGA = {
    "model": {"type": "hoga_gat"},
    "gnn": {"layer_type": "hoga", "layers_mp": 4, "dim_inner": 4, "khop": {"max_hops": 1}},
}
GCN = {"model": {"type": "custom_gnn"}, "gnn": {"layer_type": "gcnconv", "dim_inner": 8}}
PLUS = {"layer_type": "alsplus", "dim_inner": 8, "layers_post_mp": 2}
ENCODED = {"node_encoder": True, "node_encoder_name": "LinearNode"}
# Each leaves out a key whose default has changed since.
BOTH = {
    "plain": (ALS, {"name": "numbers"}),
    "deep": (HOGA, {"name": "numbers"}),
    "lopsided": (ALS, {"name": "lopsided", "split_mode": "standard"}),
}
SECOND = {
    "text": (ALS, {"name": "text"}),
    "unscaled": (ALS, {"name": "renamed", "preprocess": False}),
    "unscreened": (ALS, {"name": "unscreened"}),
    "exponents": (ALS, {"name": "rates.gml"}),
    "hashtags": (GCN, {"name": "tags.txt", "task": "link_pred", **ENCODED}),
    "geometry": (ALS, {"name": "graph.pt", "preprocess": True}),
    "plus": ({"model": {"type": "custom_gnn"}, "gnn": PLUS}, {"name": "numbers", **ENCODED}),
    "stock": ({"gnn": PLUS | {"alsplus": {"heads": 2}}}, {"name": "numbers"}),
    "links": (GCN, {"name": "numbers", "task": "link_pred", **ENCODED}),
    "scaffold": (
        GCN,
        {"name": "molecules.csv", "task": "graph", "split_mode": "scaffold", **ENCODED},
    ),
}


def write_data():
    random, ids = np.random.default_rng(5), np.arange(NODES)
    nodes = pd.DataFrame({"id": ids, "a": 30 * random.normal(size=NODES).round(3)})
    nodes["label"] = 1 + (nodes.a > 0)
    lopsided = nodes.assign(label=nodes.label - 1, split=np.where(ids % 2, "train", "val"))
    lopsided.loc[(lopsided.label == 0) & (ids % 3 == 0), "split"] = "test"
    text = nodes.assign(city=random.choice(["Oslo", "Lima"], NODES), r=random.integers(9, size=90))
    edges = pd.DataFrame({"source": ids, "target": (ids + 1) % NODES})
    tables = {"numbers": nodes, "lopsided": lopsided, "text": text, "renamed": nodes}
    tables["unscreened"] = nodes.assign(index=ids, atom=["C", "c", "Na"] * 30, target=ids % 4)
    for name, table in tables.items():
        (folder := Path("data", name)).mkdir(parents=True)
        prefix = "my_" * (name == "renamed")
        table.to_csv(folder / f"{prefix}nodes.csv", index=False)
        edges.to_csv(folder / f"{prefix}edges.csv", index=name == "unscreened")
    gml = [f'node [ id {n} label "{"ab"[n % 2]}" rate {n % 5 + 1}e-0{n % 3 + 2} ]' for n in ids]
    gml += [f"edge [ source {a} target {b} ]" for a, b in edges.to_numpy()]
    Path("data/rates.gml").write_text("\n".join(["graph [", *gml, "]"]))
    tags = edges.apply(lambda ends: [f"{'#' * (n % 7 == 0)}t{n}" for n in ends])
    tags.to_csv("data/tags.txt", index=False, header=False)
    x, y = torch.tensor(nodes[["a"]].to_numpy()), torch.tensor(nodes.label - 1)
    extras = {"pos": x, "z": y, "edge_weight": x.abs()}
    torch.save(Data(x, torch.tensor(edges.to_numpy().T), y=y, **extras), "data/graph.pt")
    rings = [f"C1{'C' * size}{atom}1" for size in range(1, 6) for atom in "CNOS"]
    tails = {"N": 1, "C[C@H](N)": 1, "O": 0, "Cl.C": 0, "c1ccccc1.C": 0}
    rows = [(tail + ring, label) for ring in rings for tail, label in tails.items()]
    molecules = pd.DataFrame(rows + rows[:7], columns=["smiles", "label"])
    molecules.to_csv("data/molecules.csv", index=False)


def write_runs(cases):
    for name, (network, data) in cases.items():
        dataset = {"format": "files", "dir": "data", "task": "node", "split_mode": "random"} | data
        train = {"auto_resume": True, "ckpt_period": 1}
        config = network | {"dataset": dataset, "train": train, "optim": {"max_epoch": 3}}
        Path(f"{name}.yaml").write_text(yaml.safe_dump(config | {"num_threads": 1}))
        main(["train", "--cfg", f"{name}.yaml"])
        main(["predict", f"results/{name}/0"])
    Path("space.yaml").write_text("gnn.dropout: [0.0]\n")
    for name in "plain", "lopsided":
        main(["tune", "--cfg", f"{name}.yaml", "--space", "space.yaml", "--trials", "1"])


def write_comparison():
    sizes = "--seeds 2 --jobs 1 --parameters 300 --set optim.max_epoch 2 gnn.layers_mp 1"
    main(f"compare data/numbers --task link --out comparison {sizes}".split())
    main(["predict", "comparison"])
    for path in Path("comparison").glob("*/*/ckpt/[lp]*.ckpt"):
        path.unlink()
    Path("comparison/comparison.png").unlink()


def write_notebook_run():
    from graphgps_ext import train

    train("data/numbers", {"optim.max_epoch": 1}, task="link", parameters=300, name="notebook")


def write_pickled_layer():
    from graphgps_ext import ALSPlusConv

    layer, inputs = ALSPlusConv(3, 8), (torch.randn(9, 3), torch.randint(9, (2, 20)))
    for parameter in layer.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    torch.save((layer, inputs, layer(*inputs).detach()), "alsplus.pt")


if __name__ == "__main__":
    commit, archive = sys.argv[1], Path(__file__).absolute().parent / "tables" / sys.argv[1]
    platform.node = platform.platform = lambda: "fixture"
    write_data()
    write_runs(BOTH if commit == "9100ea3" else BOTH | SECOND)
    if commit != "9100ea3":
        write_comparison()
        write_notebook_run()
        write_pickled_layer()
    for locks in list(Path().rglob(".locks")):
        shutil.rmtree(locks)
    shutil.make_archive(str(archive), "zip")
