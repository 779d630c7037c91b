"""The portable back end: plain torch, on any device."""

from graphgps_ext.kernels.portable.backend import PortableBackend

PORTABLE = PortableBackend()
