"""RNA degradation, as measured for OpenVaccine (Wayment-Steele et al. 2022)."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import one_hot
from torch_geometric.data import Data

from graphgps_ext.datasets.real_networks.downloads import download, explaining_download, store
from graphgps_ext.datasets.user_files.parsing.opening import naming_failure, read_text
from graphgps_ext.errors import InputError

BASES, LOOP_TYPES = "ACGU", "SMIBHEX"
FORWARD, BACKWARD, PAIR = range(3)  # the kinds of edges
LABELS = "reactivity", "deg_Mg_pH10", "deg_Mg_50C"

AUTHORS = "eternagame/KaggleOpenVaccine/36ab118836ec3afdcfc551ee97b584fa44018cee/data"
TEST = f"{AUTHORS}/Kaggle_RYOS_data/Kaggle_RYOS_testset.json.zip"
PRIVATE = f"{AUTHORS}/nullrecurrent_cleaned_12Aug2021.json.zip"
# Together, these are the training RNAs whose signal-to-noise ratio is at least 1.
FOLD = (
    "fursovia/openvaccine/1add3992cfcd9569b68ef48513f6a680f871ce9d/data/kfold/fold_{}/valid.jsonl"
)
FOLDS = 5
ORIGINS = {
    "train.json": f"the lines of {FOLD.format('*')}, or the Kaggle competition's file",
    "Kaggle_RYOS_testset.json.zip": TEST,
    "private_ids.txt": f"the ids in {PRIVATE}, one on each line",
}


def find_files(folder: Path) -> list[Path]:
    """Return the training file, the test file and the private ids. Missing ones are downloaded."""
    train, test, ids = paths = [folder / name for name in ORIGINS]
    with explaining_download([(path, ORIGINS[path.name]) for path in paths if not path.exists()]):
        if not train.exists():
            store(train, b"\n".join(download(FOLD.format(fold)).strip() for fold in range(FOLDS)))
        if not test.exists():
            store(test, download(TEST))
        if not ids.exists():
            private = pd.read_json(io.BytesIO(download(PRIVATE)), compression="zip", dtype=False)
            store(ids, "\n".join(private.id).encode())
    return paths


def private_ids(path: Path) -> list[str]:
    return read_text(path).split()


def rna_graphs(train: Path, test: Path, ids: Path) -> list[Data]:
    """Return the training RNAs in a fixed random order, and then those of the private score."""
    with naming_failure(train):
        rnas = [json.loads(line) for line in read_text(train).splitlines() if line.strip()]
        clear = sorted((r for r in rnas if r["signal_to_noise"] >= 1), key=lambda rna: rna["id"])
        graphs = [rna_graph(clear[k]) for k in np.random.default_rng(0).permutation(len(clear))]
    with naming_failure(test):
        by_id = pd.read_json(test, dtype=False).set_index("id").to_dict("index")
        if unknown := [name for name in private_ids(ids) if name not in by_id]:
            raise InputError(f"{ids} lists '{unknown[0]}', which is no RNA of {test}.")
        return graphs + [rna_graph(by_id[name]) for name in private_ids(ids)]


def rna_graph(rna: dict[str, Any]) -> Data:
    """Make the graph of the bases. Those past `seq_scored` have NaN as their labels."""
    size, scored = len(rna["sequence"]), rna["seq_scored"]
    columns = [
        one_hot(torch.tensor([*map(letters.index, rna[key])]), len(letters))
        for key, letters in (("sequence", BASES), ("predicted_loop_type", LOOP_TYPES))
    ]
    edges = [(base, base + 1, FORWARD) for base in range(size - 1)]
    edges += [(base + 1, base, BACKWARD) for base in range(size - 1)]
    open_brackets = []
    for base, sign in enumerate(rna["structure"]):
        if sign == "(":
            open_brackets.append(base)
        elif sign == ")":
            partner = open_brackets.pop()
            edges += (base, partner, PAIR), (partner, base, PAIR)
    table = torch.tensor(edges).T.contiguous()
    y = torch.full((size, len(LABELS)), torch.nan)
    y[:scored] = torch.tensor([rna[label][:scored] for label in LABELS]).T
    return Data(torch.cat(columns, dim=1).float(), table[:2], one_hot(table[2], 3).float(), y)
