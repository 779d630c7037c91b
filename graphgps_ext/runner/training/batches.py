"""Batches for each split, and each process's part of them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader
from torch_geometric.data import Batch, Data

from graphgps_ext.common.config import Config
from graphgps_ext.datasets.precomputed import updated
from graphgps_ext.graphgym.batch_transforms import with_batch_transforms
from graphgps_ext.machine.cores import usable_cores
from graphgps_ext.machine.signals import WorkerShield
from graphgps_ext.pipeline import lent
from graphgps_ext.pipeline.loading import Masks
from graphgps_ext.pipeline.model_inputs import ModelInputs
from graphgps_ext.pipeline.parts import Parts

EPOCHS_PER_SEED = 1_000_003


def evaluated_splits(masks: Masks) -> list[str]:
    return [split for split in masks if split != "train"]


class Loader:
    """Fetches any batches of `graphs`, with the same workers throughout."""

    def __init__(
        self, graphs: Any, config: Config, join: Callable[[Any], Data] = Batch.from_data_list
    ) -> None:
        self.plan: list[list[int]] = []
        self.shield = WorkerShield()
        workers = min(config.num_workers, usable_cores() - 1)
        with lent(config):
            collate = with_batch_transforms(join)
        self.loader = DataLoader(
            graphs,
            batch_sampler=self.plan,
            collate_fn=collate,
            generator=torch.Generator().manual_seed(config.seed),  # A step's draws stay its own.
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=self.shield,
            pin_memory=config.accelerator == "cuda",
        )

    def fetch(self, batches: Sequence[torch.Tensor]) -> Iterator[Batch]:
        """Yield these batches. Draw them with the config lent, since transforms may read it."""
        self.plan[:] = [numbers.tolist() for numbers in batches]
        yield from self.loader

    def close(self) -> None:
        self.shield.lower()


class ManyGraphs:
    """Batches of whole graphs, which are the same for any number of processes."""

    def __init__(self, loader: Loader, masks: Masks, config: Config, rank: int, size: int) -> None:
        self.loader, self.rank, self.size = loader, rank, size
        self.seed, self.batch_size = config.seed, config.train.batch_size
        self.numbers = {split: mask.nonzero().flatten() for split, mask in masks.items()}
        self.evaluated = evaluated_splits(masks)
        every = -(-len(self.numbers["train"]) // self.batch_size)
        self.batch_count = min(config.train.batches_per_epoch or every, every)

    def training(self, epoch: int, start: int) -> Iterator[tuple[Data, bool]]:
        """Return this process's share of each batch from `start` on, and whether it counts.

        All processes must take each step, so one whose share is empty gets a graph that does not.
        """
        numbers = self.numbers["train"]
        generator = torch.Generator().manual_seed(self.seed * EPOCHS_PER_SEED + epoch)
        order = numbers[torch.randperm(len(numbers), generator=generator)]
        batches = order.split(self.batch_size)[start : self.batch_count]
        shares = [batch[min(self.rank, len(batch) - 1) :: self.size] for batch in batches]
        counts = [self.rank < len(batch) for batch in batches]
        return zip(self.loader.fetch(shares), counts)

    def evaluation(self) -> Iterator[tuple[Data, Sequence[str]]]:
        """Yield batches with their splits. Processes take them in turn, so none counts twice."""
        for split in self.evaluated:
            batches = self.numbers[split].split(self.batch_size)[self.rank :: self.size]
            yield from ((batch, [split]) for batch in self.loader.fetch(batches))

    def close(self) -> None:
        self.loader.close()


class CutGraph(ManyGraphs):
    """A single graph's parts take the place of graphs. Their batches carry the masks."""

    def __init__(
        self, graph: Data, parts: Parts, masks: Masks, config: Config, rank: int, size: int
    ) -> None:
        self.whole, self.evaluates_parts = OneGraph(graph, masks), parts.evaluates_parts
        parts = parts.with_masks({f"{split}_mask": masks[split] for split in masks})
        owner, self.all = parts.partition.owner, torch.arange(len(parts.partition))
        trained = {"train": torch.isin(self.all, owner[masks["train"]])}
        super().__init__(Loader(self.all.tolist(), config, parts.join), trained, config, rank, size)
        self.evaluated = self.whole.evaluated

    def evaluation(self) -> Iterator[tuple[Data, Sequence[str]]]:
        if self.evaluates_parts:
            batches = self.all.split(self.batch_size)[self.rank :: self.size]
            yield from ((batch, self.evaluated) for batch in self.loader.fetch(batches))
        elif self.rank == 0:
            yield from self.whole.evaluation()


class OneGraph:
    """A single batch, which carries the masks."""

    batch_count = 1

    def __init__(self, graph: Data, masks: Masks) -> None:
        self.graph = updated(copy.copy(graph), {f"{split}_mask": masks[split] for split in masks})
        self.evaluated = evaluated_splits(masks)

    def training(self, epoch: int, start: int) -> Iterator[tuple[Data, bool]]:
        return iter([(self.graph, True)][start:])

    def evaluation(self) -> Iterator[tuple[Data, Sequence[str]]]:
        yield self.graph, self.evaluated

    def close(self) -> None:
        pass


def batches_of(
    data: ModelInputs, masks: Masks, config: Config, rank: int = 0, size: int = 1
) -> ManyGraphs | OneGraph:
    graphs, parts = data
    if parts is not None:
        return CutGraph(graphs[0], parts, masks, config, rank, size)
    if len(graphs) == 1:
        return OneGraph(graphs[0], masks)
    return ManyGraphs(Loader(graphs, config), masks, config, rank, size)
