"""The options under `gnn.als`, and the layer that they describe."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch_geometric.data import Data

from graphgps_ext.errors import InputError, check_at_least, check_choice
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import Classes, Diagnostics
from graphgps_ext.graphgym.weights import edge_weights
from graphgps_ext.graphgym.widths import edge_dim, head_width
from graphgps_ext.kernels import BACKENDS
from graphgps_ext.kernels.system import SolveStats
from graphgps_ext.nn import ALSConv
from graphgps_ext.pagerank.settings import DEFAULT_MAX_ITER, SOLVERS

OPTIONS = {
    # The keys of the configs published with the paper.
    "asym": True,
    "dot_attention": False,
    "heads": 1,
    "alpha": None,  # Learned, as is 0. yacs lets None be replaced by 0 and by 0.0 alike.
    "skip_connections": 0,
    "self_loops": False,
    # Ours.
    "attention": True,
    "attn_dropout": 0.0,
    "edge_features": True,
    "solver": "auto",
    "tol": None,
    "max_iter": DEFAULT_MAX_ITER,
    "eigen_init": True,
    "ada_term": True,
    "backend": "auto",
}


def check_share(key: str, value: Any) -> None:
    if value is not None and not (type(value) in (int, float) and 0 <= value <= 1):
        raise InputError(f"{key} must be a number from 0 to 1, not {value!r}.")


def check_solver(group: str) -> None:
    options = cfg.gnn[group]
    check_share(f"gnn.{group}.tol", options.tol)
    check_choice(f"gnn.{group}.solver", options.solver, SOLVERS)
    check_choice(f"gnn.{group}.backend", options.backend, BACKENDS)


def conv_options() -> dict[str, Any]:
    """Return the keywords of `ALSConv`, but for its widths and dropout."""
    als = cfg.gnn.als
    check_share("gnn.als.alpha", als.alpha)
    check_at_least(0, **{"gnn.als.skip_connections": als.skip_connections})
    check_solver("als")
    return {
        "alpha": als.alpha or None,
        "short_hops": als.skip_connections,
        "attention": ("dot" if als.dot_attention else "gatv2") if als.attention else "none",
        "symmetric": not als.asym,
        "add_self_loops": als.self_loops,
        **{k: als[k] for k in ("solver", "tol", "max_iter", "eigen_init", "ada_term", "backend")},
    }


def build(dim_in: int, dim_out: int) -> ALSConv:
    als = cfg.gnn.als
    return ALSConv(
        dim_in,
        head_width(dim_out, als.heads, "gnn.als.heads"),
        als.heads,
        edge_dim=edge_dim(als.edge_features),
        dropout=als.attn_dropout,
        **conv_options(),
    )


def call(conv: ALSConv, x: Tensor, batch: Data) -> Tensor:
    edge_attr = batch.edge_attr if conv.edge_dim and conv.scorer else None
    return conv(x, batch.edge_index, edge_attr, batch.batch, **edge_weights(batch))


def solves(conv: Any) -> list[SolveStats]:
    return [stats for stats in (conv.log.forward, conv.log.backward) if stats]


def steps(conv: Any) -> list[Tensor]:
    return [stats.steps for stats in solves(conv)]


def solver_diagnostics(module: Classes, alphas: Callable[[Any], list[Tensor]]) -> Diagnostics:
    return Diagnostics(
        module,
        means={"solver_steps": steps},
        peaks={"solver_steps_max": steps},
        counts={"solver_unconverged": lambda conv: [stats.failed.any() for stats in solves(conv)]},
        ranges={"alpha": alphas},
    )


LAYER: dict[str, Any] = {
    "name": "als",
    "build": build,
    "call": call,
    "weighted": True,
    "options": {"als": OPTIONS},
    "diagnostics": solver_diagnostics(
        ALSConv, lambda conv: [conv.alpha] if conv.fixed_alpha is None else []
    ),
}
