"""Recording what the layers' registrations ask for."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import Module

from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.kernels import deferred
from graphgps_ext.results.rows import Row
from graphgps_ext.runner.training.metrics import Tally


class LayerMonitor:
    """Reads the diagnostics of a model's layers."""

    def __init__(self, model: Module) -> None:
        self.watched = [
            (wanted, [part for part in model.modules() if isinstance(part, wanted.module)])
            for wanted in filter(None, (kind.diagnostics for kind in LAYERS.values()))
        ]

    def by_module(self, kind: str) -> Iterator[tuple[str, list[Tensor]]]:
        for wanted, modules in self.watched:
            for name, probe in getattr(wanted, kind).items():
                yield name, [x.detach().flatten() for module in modules for x in probe(module)]

    def readings(self, kind: str) -> Iterator[tuple[str, Tensor]]:
        return ((name, torch.cat(tensors)) for name, tensors in self.by_module(kind) if tensors)

    def add_batch(self, tally: Tally) -> None:
        def add(kind: str, name: str, values: Tensor) -> None:
            if kind == "means":
                tally.add_sum(name, float(values.sum()), len(values))
            elif kind == "peaks":
                tally.add_peak(name, values.max().item())
            else:
                tally.add_count(name, int(values.sum()))

        for kind in "means", "peaks", "counts":
            for name, values in self.readings(kind):
                deferred.post(partial(add, kind, name), values)

    def ranges(self) -> dict[str, float]:
        return {
            f"{name}_{end}": float(extreme)
            for name, values in self.readings("ranges")
            for end, extreme in (("min", values.min()), ("max", values.max()))
        }

    def summary(self, rows: Sequence[Row], best_training_row: Row) -> Row:
        """Sum up all the rows of a run, and add the ranges of its best epoch."""
        rules = {"means": lambda x: round(sum(x) / len(x), 2), "peaks": max, "counts": sum}
        summary = {
            name: rule(values)  # type: ignore[operator]
            for wanted, _ in self.watched
            for kind, rule in rules.items()
            for name in getattr(wanted, kind)
            if (values := [row[name] for row in rows if name in row])
        }
        names = (name for wanted, _ in self.watched for name in wanted.ranges)
        ends = (f"{name}_{end}" for name in names for end in ("min", "max"))
        return summary | {key: best_training_row[key] for key in ends if key in best_training_row}
