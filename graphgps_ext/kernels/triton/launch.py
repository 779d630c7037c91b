"""Starting a kernel."""

from typing import Any

import torch
from torch import Tensor

from graphgps_ext.errors import InputError

LONGEST_LATER_AXIS = 65_535
ATTEMPTS = 3


def launch(kernel: Any, grid: tuple[int, ...], *operands: Any, **options: Any) -> None:
    """Launch a kernel on the current stream of its first operand's device."""
    if max(grid[1:], default=0) > LONGEST_LATER_AXIS:
        raise InputError(
            f"The 'triton' back end takes at most {LONGEST_LATER_AXIS:,} heads, or groups of 16 "
            "channels. Use backend 'portable'."
        )
    if not all(grid):
        return
    operands = tuple(x.contiguous() if isinstance(x, Tensor) else x for x in operands)
    with torch.cuda.device_of(operands[0]):
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                kernel[grid](*operands, **options)
                return
            except OSError:
                # On a network disk, another job may replace a file of the compile cache while this
                # one reads it. Nothing has run by then.
                if not attempts_left:
                    raise
