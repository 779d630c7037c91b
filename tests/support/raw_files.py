"""Small generated data in the raw formats of the published sets."""

import json
import pickle

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch_geometric.utils import to_undirected

from support.graphs import mesh

NODES, FEATURES = 30, 4
X = np.eye(FEATURES, dtype=np.float32)[np.arange(NODES) % FEATURES]
Y = np.arange(NODES) % 2
EDGES = np.stack([np.arange(NODES - 1), np.arange(1, NODES)], axis=1)
PARTS = np.split(np.arange(NODES), [18, 24])
# Ten splits, each the last one moved on by a node: [part, split, node].
MASKS = np.array([[np.roll(np.isin(range(NODES), part), k) for k in range(10)] for part in PARTS])


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def planetoid(root, name):
    raw, prefix = folder(root / "Planetoid" / name / "raw"), f"ind.{name.lower()}"
    ids = np.arange(540)  # The format fixes 500 validation nodes.
    x, y = sp.csr_matrix(X[ids % NODES]), np.eye(2)[ids % 2]
    files = {"x": x[:20], "y": y[:20], "allx": x[:520], "ally": y[:520], "tx": x[520:]}
    files |= {"ty": y[520:], "graph": {int(i): [int(i + 1) % 540] for i in ids}}
    for suffix, content in files.items():
        (raw / f"{prefix}.{suffix}").write_bytes(pickle.dumps(content))
    np.savetxt(raw / f"{prefix}.test.index", ids[520:], "%d")


def shchur(path):
    folder(path.parent)
    arrays = {"labels": Y}
    for name, matrix in {"attr": X, "adj": np.eye(NODES, k=1)}.items():
        csr = sp.csr_matrix(matrix)
        arrays |= {f"{name}_{k}": getattr(csr, k) for k in ("data", "indices", "indptr", "shape")}
    np.savez(path, **arrays)


def wikics(root, _):
    links = [[node + 1] for node in range(NODES - 1)] + [[]]
    masks = {"train_masks": [MASKS[0, 0]] * 2, "val_masks": [MASKS[1, 0]] * 2}
    masks |= {"stopping_masks": [MASKS[1, 0]] * 2, "test_mask": MASKS[2, 0]}
    content = {"features": X, "labels": Y, "links": links} | masks
    (folder(root / "WikiCS/raw") / "data.json").write_text(
        json.dumps(content, default=np.ndarray.tolist)
    )


def actor(root, _):
    raw = folder(root / "Actor/raw")
    nodes = "".join(f"{node}\t{node % FEATURES}\t{Y[node]}\n" for node in range(NODES))
    (raw / "out1_node_feature_label.txt").write_text(f"node_id\tfeature\tlabel\n{nodes}")
    np.savetxt(raw / "out1_graph_edges.txt", EDGES, "%d", "\t", header="id\tid", comments="")
    for k, (train, val, test) in enumerate(MASKS.swapaxes(0, 1)):
        masks = {"train_mask": train, "val_mask": val, "test_mask": test}
        np.savez(raw / f"film_split_0.6_0.2_{k}.npz", **masks)


def heterophilous(root, name, labels=Y, features=X):
    name = name.lower().replace("-", "_")
    raw = folder(root / "HeterophilousGraphDataset" / name / "raw")
    masks = dict(zip(("train_masks", "val_masks", "test_masks"), MASKS))
    np.savez(raw / f"{name}.npz", node_features=features, node_labels=labels, edges=EDGES, **masks)


def ogb(root, name):
    home = root / name.replace("-", "_")
    split = "split/time" if name == "ogbn-arxiv" else "split/sales_ranking"
    tables = {"raw/edge": EDGES, "raw/node-feat": X, "raw/node-label": Y}
    tables |= {"raw/num-node-list": [NODES], "raw/num-edge-list": [len(EDGES)]}
    tables |= {f"{split}/{k}": p for k, p in zip(("train", "valid", "test"), PARTS)}
    for file, table in tables.items():
        folder((home / file).parent)
        pd.DataFrame(table).to_csv(home / f"{file}.csv.gz", header=False, index=False)


WRITERS = {
    **dict.fromkeys(["Cora", "CiteSeer", "PubMed"], planetoid),
    **dict.fromkeys(
        ["Computers", "Photo"],
        lambda root, name: shchur(
            root / f"Amazon/{name}/raw/amazon_electronics_{name.lower()}.npz"
        ),
    ),
    "CS": lambda root, _: shchur(root / "Coauthor/CS/raw/ms_academic_cs.npz"),
    "Physics": lambda root, _: shchur(root / "Coauthor/Physics/raw/ms_academic_phy.npz"),
    "WikiCS": wikics,
    "Actor": actor,
    **dict.fromkeys(
        ["Roman-empire", "Amazon-ratings", "Minesweeper", "Tolokers", "Questions"], heterophilous
    ),
    **dict.fromkeys(["ogbn-arxiv", "ogbn-products"], ogb),
}


def superpixels(root, name="VOC", classes=3):
    """Small meshes whose labels show in their features, where the hosts look for them."""
    raw = root / f"{name}Superpixels/slic_compactness_30/edge_wt_region_boundary/raw"
    unused = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83) if name == "COCO" else ()
    ids = torch.tensor([label for label in range(91) if label not in unused])
    for split, count in {"train": 8, "val": 4, "test": 4}.items():
        rows = []
        for k in range(count):
            edge_index, nodes = mesh(5 + k % 3)
            y = (torch.arange(nodes) + 25 * k) % classes
            x = torch.rand(nodes, 14) + torch.eye(14)[y % 14]
            rows.append((x, torch.rand(edge_index.size(1), 2), edge_index, ids[y]))
        (folder(raw) / f"{split}.pickle").write_bytes(pickle.dumps(rows))


def molecules(root, name):
    """Paths of atoms in PyG's layout of peptides-func, peptides-struct or pcqm-contact."""
    raw = folder(root / "LRGBDataset" / name / "raw")
    for split, count in {"train": 8, "val": 4, "test": 4}.items():
        rows = []
        for k in range(count):
            nodes = torch.arange(7 + k)
            edge_index = to_undirected(torch.stack([nodes[:-1], nodes[1:]]))
            x, bonds = torch.randint(2, (len(nodes), 9)), torch.randint(2, (2 * len(nodes) - 2, 3))
            x[:, 0], x[:, 1:5] = nodes, k % 2
            labels = {
                "peptides-func": [((torch.arange(10) + k) % 2).float()[None]],
                "peptides-struct": [torch.full((1, 11), k % 2 - 0.5)],
                "pcqm-contact": [
                    torch.tensor([[0, 6, 1, 0, 6, 1], [6, 0, 6, 3, 2, 2]]),
                    torch.tensor([1, 1, 1, 0, 0, 0], dtype=torch.int32),
                ],
            }
            rows.append((x, bonds, edge_index, *labels[name]))
        torch.save(rows, raw / f"{split}.pt")


def lrgb(root, config_name):
    """The data that a config with this name reads."""
    if "voc" in config_name or "coco" in config_name:
        superpixels(root, *(("VOC", 21) if "voc" in config_name else ("COCO", 81)))
    else:
        molecules(root, "-".join(config_name.split("/")[-1].split("-")[:2]))
