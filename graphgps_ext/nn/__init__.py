"""Layers and networks as plain PyG modules, which never read GraphGym's config."""

from graphgps_ext.nn.als_conv import ALSConv
from graphgps_ext.nn.als_networks import MultiLayerALS, SingleLayerALS
from graphgps_ext.nn.alsplus_conv import ALSPlusConv
from graphgps_ext.nn.alsplus_model import ALSPlus
from graphgps_ext.nn.alsplus_v1 import ALSPlusConvV1
from graphgps_ext.nn.hoga_conv import HoGAConv, HoGALift
from graphgps_ext.nn.hoga_networks import HoGAGAT, HoGAGRAND

__all__ = [
    "ALSConv",
    "ALSPlus",
    "ALSPlusConv",
    "ALSPlusConvV1",
    "HoGAConv",
    "HoGAGAT",
    "HoGAGRAND",
    "HoGALift",
    "MultiLayerALS",
    "SingleLayerALS",
]
