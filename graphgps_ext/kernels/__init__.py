"""Sparse structure and the operations on it, with one back end per kind of hardware."""

from graphgps_ext.kernels.backends import BACKENDS, select_backend, shared_graph
from graphgps_ext.kernels.graph import SparseGraph
from graphgps_ext.kernels.verdicts import confirm_solves

__all__ = ["BACKENDS", "SparseGraph", "confirm_solves", "select_backend", "shared_graph"]
