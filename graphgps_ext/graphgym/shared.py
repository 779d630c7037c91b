"""What several parts take from the config in the same way."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError, check_choice

USE_A_HOST = "What only GraphGPS implements runs with: graphgps-ext host PATH/main.py --cfg ..."


@contextmanager
def pointing_to_a_host() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} {USE_A_HOST}") from error


def check_built_in(what: str, name: object, known: Collection[str]) -> None:
    """For options of which a host has more values than our own commands."""
    with pointing_to_a_host():
        check_choice(what, name, known)


def head_width(width: int, heads: int, key: str) -> int:
    if heads < 1 or width % heads:
        divisors = ", ".join(str(d) for d in range(1, min(width, 20) + 1) if width % d == 0)
        raise InputError(f"{key} is {heads}, but must divide the width {width}: try {divisors}.")
    return width // heads


def edge_dim(wanted: bool) -> int | None:
    """Edge features have a known width only once an encoder has embedded them."""
    return cfg.gnn.dim_inner if wanted and cfg.dataset.edge_encoder else None


def cache_folders() -> list[Path]:
    """In order of preference. The user's own serves when the data folder is read-only."""
    if cfg.dataset.cache_dir:
        return [Path(cfg.dataset.cache_dir).expanduser()]
    beside_data = Path(cfg.dataset.dir).expanduser() / "graphgps_ext_cache"
    return [beside_data, user_cache_path("graphgps_ext")]
