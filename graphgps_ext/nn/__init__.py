"""Layers and networks as plain PyG modules, which never read GraphGym's config."""

from graphgps_ext.nn.als_conv import ALSConv
from graphgps_ext.nn.als_networks import MultiLayerALS, SingleLayerALS

__all__ = ["ALSConv", "MultiLayerALS", "SingleLayerALS"]
