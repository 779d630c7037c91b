"""The compiled samplers behind `KHopSample`. Importing this loads Numba."""

from graphgps_ext.transforms.samplers.sampler import GraphSampler

__all__ = ["GraphSampler"]
