"""The Long Range Graph Benchmark, through PyG."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from torch.utils.data import ConcatDataset
from torch_geometric.data import Data, download_url, extract_zip
from torch_geometric.datasets import LRGBDataset

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.download_errors import with_plain_errors
from graphgps_ext.machine.files import drafting

SUPERPIXEL_VARIANT, COMPACTNESS = "edge_wt_region_boundary", 30
# PyG's name for each of the hosts' formats and names.
TASKS = {
    ("PyG-VOCSuperpixels", SUPERPIXEL_VARIANT): "pascalvoc-sp",
    ("PyG-COCOSuperpixels", SUPERPIXEL_VARIANT): "coco-sp",
    ("OGB", "peptides-functional"): "peptides-func",
    ("OGB", "peptides-structural"): "peptides-struct",
    ("OGB", "PCQM4Mv2Contact-shuffle"): "pcqm-contact",
}
HOST_FOLDERS = {"pascalvoc-sp": "VOCSuperpixels", "coco-sp": "COCOSuperpixels"}


class Part(LRGBDataset):
    """One split of an LRGB set. It deletes no raw file, and parallel jobs may process it."""

    @property
    def url(self) -> str:
        return self.urls[self.name]

    @property
    def raw_dir(self) -> str:
        if self.name in HOST_FOLDERS:
            variant = f"slic_compactness_{COMPACTNESS}/{SUPERPIXEL_VARIANT}/raw"
            folder = Path(self.root).parent / HOST_FOLDERS[self.name] / variant
            if all((folder / file).is_file() for file in self.raw_file_names):
                return str(folder)
        return super().raw_dir

    def download(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            extract_zip(download_url(self.url, folder), folder)
            for path in map(Path, self.raw_paths):
                Path(folder, self.dwnld_file_name[self.name], path.name).replace(path)

    @classmethod
    def save(cls, graphs: Sequence[Data], path: str) -> None:
        with drafting(Path(path), shared=True) as draft:
            super().save(graphs, str(draft))


class LRGB(ConcatDataset[Data]):
    """The three splits in a row, with their graphs' numbers in `split_idxs`, as in GraphGPS."""

    def __init__(self, root: Path, name: str) -> None:
        super().__init__([with_plain_errors(Part)(str(root), name, split) for split in SPLITS])
        self.split_idxs = list(map(range, [0, *self.cumulative_sizes], self.cumulative_sizes))
