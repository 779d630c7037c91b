"""Running the selected layers' work on each batch in the loader, and so in its workers."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

from torch_geometric.data import Data
from torch_geometric.graphgym import loader as graphgym_loader
from torch_geometric.loader import DataLoader

from graphgps_ext.graphgym.registry import Transform, selected_transforms

Collate = Callable[[Any], Data]


def with_batch_transforms(collate: Collate) -> Collate:
    transforms = selected_transforms("per_batch")
    return partial(collate_and_transform, collate, transforms) if transforms else collate


def collate_and_transform(collate: Collate, transforms: Sequence[Transform], items: Any) -> Data:
    batch = collate(items)
    for transform in transforms:
        batch = transform(batch)
    return batch


def adapt_loaders() -> None:
    """Reach the hosts, which get their loaders from GraphGym."""
    get_loader = graphgym_loader.get_loader

    @wraps(get_loader)
    def get_adapted_loader(*args: Any, **kwargs: Any) -> Any:
        loader = get_loader(*args, **kwargs)
        if isinstance(loader, DataLoader):
            loader.collate_fn = with_batch_transforms(loader.collate_fn)
        return loader

    graphgym_loader.get_loader = get_adapted_loader
