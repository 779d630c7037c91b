"""The solver's options, and the plan that they come to."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels.system import Method, Plan

SOLVERS = ("auto", *(method.name.lower() for method in Method), "direct")
DEFAULT_TOLERANCE = {torch.float32: 1e-4, torch.float64: 1e-11}
DEFAULT_MAX_ITER = 10_000


@dataclass(frozen=True)
class SolverSettings:
    """The options of a solve, which `ppr` explains."""

    symmetric: bool = False
    solver: str = "auto"
    tol: float | None = None
    max_iter: int = DEFAULT_MAX_ITER
    eigen_init: bool = True
    ada_term: bool = True
    spare: float = 0  # the share of tol that is kept for weights which expand a little
    waits: bool = False  # for the verdict, so that a solve that fails can be tried again

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        if self.solver == "cg" and not self.symmetric:
            raise InputError("The solver 'cg' needs symmetric weights; use 'auto' or 'bicgstab'.")
        if self.tol is not None and not 0 < self.tol < 1:
            raise InputError(f"tol is a relative error and must lie in (0, 1), not {self.tol}.")
        if self.max_iter < 1:
            raise InputError(f"max_iter must be at least 1, not {self.max_iter}.")

    def plan(self, dtype: torch.dtype) -> Plan:
        krylov = Method.CG if self.symmetric else Method.BICGSTAB
        is_open = self.solver in ("auto", "direct")
        is_accelerated = self.eigen_init and self.ada_term
        # The result is rounded to dtype, so nothing finer could be delivered.
        tol = max(self.tol or DEFAULT_TOLERANCE[dtype], torch.finfo(dtype).eps)
        return Plan(
            method=krylov if is_open else Method[self.solver.upper()],
            tol=tol * (1 - self.spare),
            max_iter=int(self.max_iter),
            ada_term=self.ada_term,
            any_method=is_open and is_accelerated,
            retries=is_open,
            direct=self.solver == "direct",
            may_report_late=is_accelerated and not self.waits,
        )
