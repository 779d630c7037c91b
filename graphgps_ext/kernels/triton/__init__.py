"""The back end for NVIDIA GPUs, in Triton."""

from graphgps_ext.kernels.triton.backend import TritonBackend

TRITON = TritonBackend()
