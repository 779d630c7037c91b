"""Choosing a back end."""

import torch

from graphgps_ext.errors import InputError, check_choice
from graphgps_ext.kernels.interface import Backend
from graphgps_ext.kernels.portable import PORTABLE

BACKENDS = ("auto", "cpu", "portable")


def select_backend(name: str, device: torch.device) -> Backend:
    check_choice("back end", name, BACKENDS)
    if name == "cpu" and device.type != "cpu":
        raise InputError(f"The 'cpu' back end cannot take {device.type} tensors; use 'auto'.")
    if name == "portable" or device.type != "cpu":
        return PORTABLE

    from graphgps_ext.kernels.cpu import CPU  # Numba loads only for those who use it.

    return CPU
