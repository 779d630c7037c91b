"""OGB's sets in OGB's folders, without its questions on stdin or its online version check."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data, InMemoryDataset, download_url, extract_zip
from torch_geometric.utils import index_to_mask

SITE = "https://snap.stanford.edu/ogb/data"
NAMES = "bace bbbp clintox esol freesolv hiv lipo muv pcba sider tox21 toxcast"
MOLECULES = tuple(f"ogbg-mol{name}" for name in NAMES.split())
SPLIT_FOLDERS = {"arxiv": "time", "products": "sales_ranking"}
SPLIT_FILES = {"train": "train", "val": "valid", "test": "test"}


def keep_ogb_offline() -> None:
    """Keep ogb from asking PyPI for its latest version when it is imported."""
    if "ogb" not in sys.modules:
        sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]


class OGBDataset(InMemoryDataset):
    url: str
    tables: tuple[str, ...]
    split_folder: str

    def __init__(self, root: str, name: str) -> None:
        super().__init__(str(Path(root) / name.replace("-", "_")))
        self.load(self.processed_paths[0])

    @property
    def raw_dir(self) -> str:
        return self.root

    @property
    def raw_file_names(self) -> list[str]:
        return [f"raw/{table}.csv.gz" for table in self.tables] + [
            f"split/{self.split_folder}/{file}.csv.gz" for file in SPLIT_FILES.values()
        ]

    @property
    def processed_file_names(self) -> str:
        return "graphgps_ext_v1.pt"

    def download(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            extract_zip(download_url(self.url, folder), folder)
            shutil.copytree(Path(folder) / Path(self.url).stem, self.root, dirs_exist_ok=True)

    def read_graphs(self, lists_edges_once: bool) -> list[dict[str, Any]]:
        keep_ogb_offline()
        from ogb.io.read_graph_raw import read_csv_graph_raw

        return read_csv_graph_raw(str(Path(self.root) / "raw"), lists_edges_once)

    def read_labels(self) -> Tensor:
        return torch.tensor(pd.read_csv(self.raw_paths[-4], header=None).to_numpy())

    def read_splits(self) -> list[list[int]]:
        return [pd.read_csv(path, header=None)[0].tolist() for path in self.raw_paths[-3:]]


class OGBNodeDataset(OGBDataset):
    tables = "edge", "node-feat", "num-node-list", "num-edge-list", "node-label"

    def __init__(self, root: str, name: str) -> None:
        self.name = name.removeprefix("ogbn-")
        self.url = f"{SITE}/nodeproppred/{self.name}.zip"
        self.split_folder = SPLIT_FOLDERS[self.name]
        super().__init__(root, name)

    def process(self) -> None:
        (raw,) = self.read_graphs(lists_edges_once=self.name == "products")
        x, edge_index = torch.tensor(raw["node_feat"]).float(), torch.tensor(raw["edge_index"])
        graph = Data(x=x, edge_index=edge_index, y=self.read_labels()[:, 0])
        for split, nodes in zip(SPLIT_FILES, self.read_splits()):
            graph[f"{split}_mask"] = index_to_mask(torch.tensor(nodes), len(x))
        self.save([graph], self.processed_paths[0])


class OGBMolecules(OGBDataset):
    tables = "edge", "edge-feat", "node-feat", "num-node-list", "num-edge-list", "graph-label"
    split_folder = "scaffold"

    def __init__(self, root: str, name: str) -> None:
        archive = name.removeprefix("ogbg-mol").replace("lipo", "lipophilicity")
        self.url = f"{SITE}/graphproppred/csv_mol_download/{archive}.zip"
        super().__init__(root, name)
        self.split_idxs = self.read_splits()

    def process(self) -> None:
        names = "node_feat", "edge_index", "edge_feat"
        graphs = [
            Data(*(torch.tensor(raw[name]).long() for name in names), y=label[None].float())
            for raw, label in zip(self.read_graphs(lists_edges_once=True), self.read_labels())
        ]
        self.save(graphs, self.processed_paths[0])
