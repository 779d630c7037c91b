"""The back end for NVIDIA GPUs, in Triton."""

from graphgps_ext.kernels.cuda.backend import TritonBackend

TRITON = TritonBackend()
