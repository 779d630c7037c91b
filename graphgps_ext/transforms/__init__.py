"""PyG transforms, which never read GraphGym's config."""

from graphgps_ext.transforms.khop import KHopSample

__all__ = ["KHopSample"]
