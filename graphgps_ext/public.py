"""What `graphgps_ext` exports. Importing this registers the layers, and attaches to any host."""

# ruff: noqa: F401
from graphgps_ext.graphgym import Diagnostics, register_layer, register_plugin
from graphgps_ext.hosts import attach_when_configured
from graphgps_ext.nn import (
    ALSConv,
    ALSPlus,
    ALSPlusConv,
    ALSPlusConvV1,
    HoGAConv,
    HoGAGAT,
    HoGAGRAND,
    HoGALift,
    MultiLayerALS,
    SingleLayerALS,
)
from graphgps_ext.notebook import compare, inspect, load, train
from graphgps_ext.pagerank import ConvergenceWarning, SolveLog, ppr
from graphgps_ext.transforms import KHopSample

register_plugin()
attach_when_configured()
