"""The graph that `cfg.dataset` describes, for node classification."""

import copy
from pathlib import Path

from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.transforms import ToUndirected

from graphgps_ext.datasets import load_benchmark, splits
from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.graphgym.sampling import standing_aside, with_sample


def load_graph() -> Data:
    """Ask the loaders that others have registered, then the catalogue. Sets `cfg.share`."""
    where = cfg.dataset.format, cfg.dataset.name, cfg.dataset.dir
    with standing_aside():
        answers = (loader(*where) for loader in register.loader_dict.values())
        dataset = next((answer for answer in answers if answer is not None), None)
    if dataset is None:
        dataset = load_benchmark(*where)
    if len(dataset) != 1:
        raise InputError(f"Node classification needs one graph, but this set has {len(dataset)}.")

    graph = copy.copy(dataset[0])
    graph.y = graph.y.flatten().long()
    if cfg.dataset.to_undirected:
        graph = ToUndirected(reduce="mean")(graph)
    if cfg.dataset.normalize_features:
        graph.x = normalize(graph.x.float(), p=1, dim=1)
    cfg.share.dim_in, cfg.share.dim_out = graph.num_features, max(int(graph.y.max()) + 1, 2)
    return with_sample([graph])[0]


def split_masks(graph: Data, seed: int, index: int) -> dict[str, Tensor]:
    mode = "file" if cfg.dataset.split_file else cfg.dataset.split_mode
    check_choice("dataset.split_mode", mode, ("standard", "random", "file"))
    if mode == "standard":
        return splits.standard(graph, index)
    if mode == "random":
        return splits.random(graph.num_nodes, cfg.dataset.split, seed, index)
    if not cfg.dataset.split_file:
        raise InputError("dataset.split_mode is 'file', so dataset.split_file must name one.")
    return splits.from_file(Path(cfg.dataset.split_file).expanduser(), graph.num_nodes, index)
