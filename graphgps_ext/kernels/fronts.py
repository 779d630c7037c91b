"""Block elimination on the fronts of a dissection, in a few batched products for each level."""

from __future__ import annotations

import torch
from torch import Tensor

from graphgps_ext.kernels.dissection import Fronts


class FrontFactors:
    """Dense block factors on any device, from the entries [matrices, E] of M - I."""

    def __init__(self, fronts: Fronts, entries: Tensor) -> None:
        self.fronts, self.matrices = fronts, len(entries)
        self.blocks: list[tuple[Tensor, Tensor, Tensor]] = []
        counts = [len(level.entries) for level in fronts.levels]
        by_level = entries.index_select(1, fronts.edges).split(counts, dim=1)
        passed_on: list[tuple[Tensor, Tensor]] = []  # what the level below adds, and where
        for level, own in zip(fronts.levels, by_level):
            inner, size = level.inner, level.inner + level.outer
            front = entries.new_zeros(self.matrices * level.fronts, size, size)
            front[:, :inner, :inner].diagonal(0, 1, 2).fill_(1)
            for places, values in (level.entries, own), *passed_on:
                front.view(self.matrices, -1).index_add_(1, places, values)
            inverse = torch.linalg.inv_ex(front[:, :inner, :inner]).inverse
            below, beside = front[:, inner:, :inner], inverse @ front[:, :inner, inner:]
            self.blocks.append((inverse, below @ inverse, beside))
            passed_on = []
            if level.outer:
                rest = torch.baddbmm(front[:, inner:, inner:], below, beside, alpha=-1)
                places = (level.rows_above + level.columns_above).flatten()
                passed_on.append((places, rest.view(self.matrices, -1)))

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        sizes = [level.fronts * level.inner for level in self.fronts.levels]
        x = b.new_zeros(self.matrices, sum(sizes), b.size(2)).index_add_(1, self.fronts.slots, b)
        self.substitute(x, sizes, transposed)
        return x.index_select(1, self.fronts.slots)

    def substitute(self, x: Tensor, sizes: list[int], transposed: bool) -> None:
        """Turn the right-hand side `x`, which is in slots, into the solution."""
        levels, channels = self.fronts.levels, x.size(2)
        steps, shape = [], (self.matrices, -1, channels)
        for level, part, (inverse, lower, upper) in zip(levels, x.split(sizes, 1), self.blocks):
            if transposed:
                inverse, lower, upper = inverse.mT, upper.mT, lower.mT
            own = part.reshape(len(inverse), level.inner, channels)
            if level.outer:
                x.index_add_(1, level.outer_slots, (lower @ own).view(shape), alpha=-1)
            own = inverse @ own
            steps.append((level, part, own, upper))
        for level, part, own, upper in reversed(steps):
            if level.outer:
                outer = x.index_select(1, level.outer_slots).view(len(own), level.outer, channels)
                own.baddbmm_(upper, outer, alpha=-1)
            part.copy_(own.view_as(part))
