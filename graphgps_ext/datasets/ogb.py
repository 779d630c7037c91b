"""OGB's node sets in OGB's folders, without its questions on stdin or its online version check."""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import torch
from torch_geometric.data import Data, InMemoryDataset, download_url, extract_zip
from torch_geometric.utils import index_to_mask

SPLIT_FOLDERS = {"arxiv": "time", "products": "sales_ranking"}
SPLIT_FILES = {"train": "train", "val": "valid", "test": "test"}


def keep_ogb_offline() -> None:
    """On import, ogb asks PyPI for its latest version if it can import `outdated`."""
    if "ogb" not in sys.modules:
        sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]


class OGBNodeDataset(InMemoryDataset):
    def __init__(self, root: str, name: str) -> None:
        self.name = name.removeprefix("ogbn-")
        self.url = f"https://snap.stanford.edu/ogb/data/nodeproppred/{self.name}.zip"
        super().__init__(str(Path(root) / f"ogbn_{self.name}"))
        self.load(self.processed_paths[0])

    @property
    def raw_dir(self) -> str:
        return self.root

    @property
    def raw_file_names(self) -> list[str]:
        tables = "edge", "node-feat", "num-node-list", "num-edge-list", "node-label"
        return [f"raw/{table}.csv.gz" for table in tables] + [
            f"split/{SPLIT_FOLDERS[self.name]}/{file}.csv.gz" for file in SPLIT_FILES.values()
        ]

    @property
    def processed_file_names(self) -> str:
        return "graphgps_ext_v1.pt"

    def download(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            extract_zip(download_url(self.url, folder), folder)
            shutil.copytree(Path(folder) / self.name, self.root, dirs_exist_ok=True)

    def process(self) -> None:
        keep_ogb_offline()
        from ogb.io.read_graph_raw import read_csv_graph_raw

        # The products graph is undirected, and its file lists each edge once.
        (raw,) = read_csv_graph_raw(str(Path(self.root) / "raw"), self.name == "products")
        labels, *splits = (
            torch.tensor(pd.read_csv(path, header=None)[0].to_numpy())
            for path in self.raw_paths[-4:]
        )
        x, edge_index = torch.tensor(raw["node_feat"]).float(), torch.tensor(raw["edge_index"])
        graph = Data(x=x, edge_index=edge_index, y=labels)
        for split, nodes in zip(SPLIT_FILES, splits):
            graph[f"{split}_mask"] = index_to_mask(nodes, len(x))
        self.save([graph], self.processed_paths[0])
