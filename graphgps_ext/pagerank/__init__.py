"""Personalized PageRank, solved to convergence and differentiated implicitly."""

from graphgps_ext.pagerank.api import ppr
from graphgps_ext.pagerank.log import ConvergenceWarning, SolveLog

__all__ = ["ConvergenceWarning", "SolveLog", "ppr"]
