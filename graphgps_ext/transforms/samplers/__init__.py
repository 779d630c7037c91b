"""The compiled samplers behind `KHopSample`. Importing this loads Numba."""

from graphgps_ext.transforms.samplers.sampler import GraphSampler
from graphgps_ext.transforms.samplers.sorted_shells import sorted_shells

__all__ = ["GraphSampler", "sorted_shells"]
