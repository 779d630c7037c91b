"""Long-range graph layers. Importing the package registers them with GraphGym."""

from graphgps_ext import graphgym, hosts
from graphgps_ext.nn import (
    ALSConv,
    HoGAConv,
    HoGAGAT,
    HoGAGRAND,
    HoGALift,
    MultiLayerALS,
    SingleLayerALS,
)
from graphgps_ext.pagerank import ConvergenceWarning, SolveLog, ppr
from graphgps_ext.transforms import KHopSample

__version__ = "0.1.0"
__all__ = [
    "ALSConv",
    "ConvergenceWarning",
    "HoGAConv",
    "HoGAGAT",
    "HoGAGRAND",
    "HoGALift",
    "KHopSample",
    "MultiLayerALS",
    "SingleLayerALS",
    "SolveLog",
    "ppr",
]

graphgym.register_plugin()
hosts.attach_when_configured()
