"""The node-classification sets of the papers, under the names and folders that GraphGPS uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from torch_geometric import datasets
from torch_geometric.data import Data

from graphgps_ext.datasets.generated import chains
from graphgps_ext.datasets.ogb import OGBNodeDataset
from graphgps_ext.errors import InputError, suggestion


class Family(NamedTuple):
    dataset: type
    names: tuple[str, ...]
    folder: str


def _pyg(dataset: type, *names: str) -> tuple[str, Family]:
    return f"PyG-{dataset.__name__}", Family(dataset, names, dataset.__name__)


FAMILIES = dict(
    [
        _pyg(datasets.Planetoid, "Cora", "CiteSeer", "PubMed"),
        _pyg(datasets.Amazon, "Computers", "Photo"),
        _pyg(datasets.Coauthor, "CS", "Physics"),
        _pyg(datasets.WikiCS, "WikiCS"),
        _pyg(datasets.Actor, "Actor"),
        _pyg(
            datasets.HeterophilousGraphDataset,
            *("Roman-empire", "Amazon-ratings", "Minesweeper", "Tolokers", "Questions"),
        ),
        ("OGB", Family(OGBNodeDataset, ("ogbn-arxiv", "ogbn-products"), "")),
    ]
)
GENERATED = {"chains": chains}


def load_benchmark(format_name: str, name: str, directory: str) -> Sequence[Data]:
    """Names are unique, so the plain format `PyG` finds any of them. Letter case is free."""
    formats = {key: family.names for key, family in FAMILIES.items()}
    formats |= {"generated": tuple(GENERATED), "PyG": sum(formats.values(), ())}
    names = formats[spelling("dataset.format", format_name, list(formats))]
    if len(names) == 1 and name == "none":  # GraphGPS leaves Actor unnamed.
        name = names[0]
    name = spelling("dataset.name", name, names)
    if name in GENERATED:
        return [GENERATED[name]()]

    family = next(family for family in FAMILIES.values() if name in family.names)
    options: dict[str, Any] = {"name": name} if len(family.names) > 1 else {}
    if name == "WikiCS":
        options["is_undirected"] = True
    root = Path(directory).expanduser() / family.folder
    try:
        return explained(family.dataset)(str(root), **options)
    except OSError as error:
        raise InputError(f"Cannot use {root} for {name}: {error}. Check dataset.dir.") from error


def spelling(key: str, given: str, known: Sequence[str]) -> str:
    for name in known:
        if name.lower() == given.lower().replace("_", "-"):
            return name
    raise InputError(f"Unknown {key} '{given}'. {suggestion(given, known)}")


def explained(dataset: type) -> type:
    """`dataset`, saying which files to put where when it cannot get or read them."""

    class Explained(dataset):
        def download(self) -> None:
            try:
                super().download()
            except Exception as error:  # Each HTTP library has errors of its own.
                raise InputError(
                    f"The data is missing, and its download failed ({error}). {self.remedy()}"
                ) from error

        def process(self) -> None:
            try:
                super().process()
            except Exception as error:
                raise InputError(f"The data cannot be read ({error!r}). {self.remedy()}") from error

        def remedy(self) -> str:
            files = "".join(f"\n  {Path(path).resolve()}" for path in self.raw_paths)
            return f"Fetch it from {self.url}, or change dataset.dir, so that these exist:{files}"

    return Explained
