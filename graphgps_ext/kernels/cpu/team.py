"""Threads that solve one large tile together, each on a range of its rows."""

from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba.extending import intrinsic
from numpy import ndarray

from graphgps_ext.kernels.cpu.lanes import Lanes, Pointer, lanes_pointer, like, maximum
from graphgps_ext.kernels.jit import helper, inlined

# A Gauss-Seidel sweep needs the rows before. A team waits for them this many times a sweep.
STAGES = 16


class Team(NamedTuple):
    """Threads that solve one tile. All take the same steps, since they pool their numbers."""

    member: int
    size: int
    barrier: int  # a function's address
    parts: ndarray  # float64 [size, 16]


@intrinsic
def call(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [])

    return numba.void(numba.int64), generate


@inlined
def wait(team: Team) -> None:
    if team.size > 1:
        call(team.barrier)


@inlined
def pooled(team: Team, own: Lanes, by_max: bool) -> Lanes:
    """Return the sum or the largest of all members' lanes. It waits for them."""
    return own if team.size == 1 else exchange(team, own, by_max)


@helper
def exchange(team: Team, own: Lanes, by_max: bool) -> Lanes:
    parts = lanes_pointer(team.parts)
    parts[team.member] = like(parts, own)
    wait(team)
    total = parts[0]
    for member in range(1, team.size):
        total = maximum(total, parts[member]) if by_max else total + parts[member]
    wait(team)
    return like(own, total)


@inlined
def stages(team: Team) -> int:
    return 1 if team.size == 1 else STAGES


@inlined
def next_piece(team: Team, offsets: Pointer, length: int, stage: int) -> tuple[int, int]:
    """Return this member's rows in a stage, once the stage before is complete."""
    if team.size == 1:
        return 0, length
    wait(team)
    part, parts = stage * team.size + team.member, STAGES * team.size
    return first_row(offsets, length, part, parts), first_row(offsets, length, part + 1, parts)


@helper
def mark_watched(
    team: Team, offsets: ndarray, neighbours: ndarray, length: int, watched: ndarray
) -> None:
    """Mark the rows that one member reads in the stage in which another writes them."""
    for stage in range(STAGES):
        low, high = next_piece(team, offsets, length, stage)
        begin = first_row(offsets, length, stage, STAGES)
        end = first_row(offsets, length, stage + 1, STAGES)
        for row in range(low, high):
            watched[row] = False
        wait(team)
        for node in neighbours[offsets[low] : offsets[high]]:
            if ((begin <= node) & (node < low)) | ((high <= node) & (node < end)):
                watched[node] = True


@helper
def first_row(offsets: Pointer, length: int, part: int, parts: int) -> int:
    """Find where a part starts, so that all parts get equal numbers of rows and edges."""
    goal, low, high = (offsets[length] + length) * part // parts, 0, length
    while low < high:
        middle = (low + high) // 2
        if offsets[middle] + middle < goal:
            low = middle + 1
        else:
            high = middle
    return low
