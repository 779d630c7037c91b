"""The benchmark catalogue, generated sets, the user's own files, splits and the disk cache."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Import a name late, since a host needs only the cache and its PyG may lack our data sets."""
    if name != "load_benchmark":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from graphgps_ext.datasets.catalogue import load_benchmark

    return load_benchmark
