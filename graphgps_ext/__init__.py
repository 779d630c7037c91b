"""Long-range graph layers. Importing the package registers them with GraphGym."""

from graphgps_ext import graphgym, hosts
from graphgps_ext.nn import ALSConv, MultiLayerALS, SingleLayerALS
from graphgps_ext.pagerank import ConvergenceWarning, SolveLog, ppr

__version__ = "0.1.0"
__all__ = ["ALSConv", "ConvergenceWarning", "MultiLayerALS", "SingleLayerALS", "SolveLog", "ppr"]

graphgym.register_plugin()
hosts.attach_when_configured()
