"""The benchmark catalogue, generated sets, the user's own files, splits and the disk cache."""

from graphgps_ext.datasets.catalogue import load_benchmark

__all__ = ["load_benchmark"]
