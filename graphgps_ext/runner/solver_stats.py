"""How the PageRank solves of a model go."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import Module

from graphgps_ext.kernels import deferred
from graphgps_ext.nn import ALSConv
from graphgps_ext.runner.metrics import Tally
from graphgps_ext.runner.results import Row


class SolverWatch:
    def __init__(self, model: Module) -> None:
        self.layers = [part for part in model.modules() if isinstance(part, ALSConv)]

    def add_latest_solves(self, tally: Tally) -> None:
        logs = [layer.log for layer in self.layers]
        solves = [solve for log in logs for solve in (log.forward, log.backward) if solve]
        if not solves:
            return
        sizes = [solve.steps.numel() for solve in solves]

        def add(steps: Tensor, converged: Tensor) -> None:
            # A gradient that overflows under loss scaling takes no steps, and is no failure.
            failed = (~converged & (steps > 0)).split(sizes)
            tally.add_sum("solver_steps", float(steps.sum()), len(steps))
            tally.add_peak("solver_steps_max", int(steps.max()))
            tally.add_count("solver_unconverged", sum(bool(part.any()) for part in failed))

        steps = torch.cat([solve.steps.flatten() for solve in solves])
        deferred.post(add, steps, torch.cat([solve.converged.flatten() for solve in solves]))

    def alpha_range(self) -> dict[str, float]:
        learned = [layer.alpha.flatten() for layer in self.layers if layer.fixed_alpha is None]
        if not learned:
            return {}
        least, most = torch.cat(learned).detach().aminmax()
        return {"alpha_min": float(least), "alpha_max": float(most)}


def solver_summary(rows: Sequence[Row]) -> Row:
    """Over all the rows of a run. It is empty for a model without ALS."""
    solved = [row for row in rows if "solver_steps" in row]
    if not solved:
        return {}
    return {
        "solver_steps": round(sum(row["solver_steps"] for row in solved) / len(solved), 2),
        "solver_steps_max": max(row["solver_steps_max"] for row in solved),
        "solver_unconverged": sum(row["solver_unconverged"] for row in solved),
    }
