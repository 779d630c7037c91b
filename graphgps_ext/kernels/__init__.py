"""Sparse structure and the operations on it, with one back end per kind of hardware."""

from graphgps_ext.kernels.backends import BACKENDS, select_backend, shared_graph
from graphgps_ext.kernels.graph import SparseGraph

__all__ = ["BACKENDS", "SparseGraph", "select_backend", "shared_graph"]
