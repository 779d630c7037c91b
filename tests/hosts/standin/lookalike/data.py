import pickle
from pathlib import Path

import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym.register import register_loader


class Superpixels(InMemoryDataset):
    processed_file_names = "data.pt"

    def __init__(self, root):
        super().__init__(root)
        self.data, self.slices = torch.load(self.processed_paths[0])

    def rows(self, split):
        return pickle.loads(Path(self.raw_dir, f"{split}.pickle").read_bytes())

    def process(self):
        rows = self.rows("train") + self.rows("val") + self.rows("test")
        graphs = [Data(x, edge_index, edge_attr, y) for x, edge_attr, edge_index, y in rows]
        torch.save(self.collate(graphs), self.processed_paths[0])


@register_loader("lookalike")
def answer_or_raise(format_name, name, directory):
    if format_name != "PyG-VOCSuperpixels":
        raise ValueError(f"No such format: {format_name}")
    dataset = Superpixels(f"{directory}/VOCSuperpixels/slic_compactness_30/{name}")
    start = 0
    for split in "train", "val", "test":
        count = len(dataset.rows(split))
        # The split shares the collated store, as it does in GraphGPS.
        dataset.data[f"{split}_graph_index"] = list(range(start, start + count))
        dataset.slices[f"{split}_graph_index"] = torch.tensor([0, count])
        start += count
    return dataset
