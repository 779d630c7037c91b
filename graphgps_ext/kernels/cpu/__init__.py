"""The tuned CPU back end: Numba loops with explicit vector instructions."""

from graphgps_ext.kernels.cpu.backend import CpuBackend

CPU = CpuBackend()
