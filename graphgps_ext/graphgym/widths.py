"""Widths that layers take from the config."""

from __future__ import annotations

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.global_config import cfg


def head_width(width: int, heads: int, key: str) -> int:
    if heads < 1 or width % heads:
        divisors = ", ".join(str(d) for d in range(1, min(width, 20) + 1) if width % d == 0)
        raise InputError(f"{key} is {heads}, but must divide the width {width}: try {divisors}.")
    return width // heads


def edge_dim(wanted: bool) -> int | None:
    """Return the width of the edge features, which is known once an encoder has embedded them."""
    return cfg.gnn.dim_inner if wanted and cfg.dataset.edge_encoder else None
