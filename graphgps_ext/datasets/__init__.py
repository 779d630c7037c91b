"""The benchmark catalogue, generated sets and splits."""

from graphgps_ext.datasets.catalogue import load_benchmark

__all__ = ["load_benchmark"]
