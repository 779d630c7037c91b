"""AC power flow: each bus's voltage angle, on the grids of pandapower (Thurner et al. 2018)."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import networkx
import numpy as np
import pandapower
import torch
from pandapower import networks
from pandapower.pypower import idx_brch, idx_bus
from pandapower.topology import create_nxgraph
from scipy import sparse
from scipy.sparse.linalg import spsolve
from torch_geometric.data import Data
from tqdm import trange

from graphgps_ext.errors import InputError, suggestion

SCALES = 0.6, 1.4  # of each load and generator
MOST_OUTAGES = 2
BRANCH_TABLES, GENERATOR_TABLES = ("line", "trafo"), ("gen", "sgen")


def power_flow_graphs(name: str, count: int) -> list[Data]:
    """Solve `count` random states of a grid, and drop those that do not converge."""
    grid, random, graphs = named_grid(name), np.random.default_rng(0), []
    usual = {table: grid[table] for table in ("load", *GENERATOR_TABLES, *BRANCH_TABLES)}
    for _ in trange(count, desc=f"Power flows of {name}", leave=False, disable=None):
        grid.update({table: rows.copy() for table, rows in usual.items()})
        scale_powers(grid, random)
        take_branches_out(grid, int(random.integers(MOST_OUTAGES + 1)), random)
        with suppress(pandapower.LoadflowNotConverged):
            graphs.append(solved_graph(grid))
    if len(graphs) < count / 10:
        raise InputError(f"The power flow of {name} converges in {len(graphs)} of {count} states.")
    return graphs


def named_grid(name: str) -> Any:
    """Call the function of this name in `pandapower.networks`, in any letter case."""
    makers = {
        key.lower(): maker
        for key, maker in inspect.getmembers(networks, inspect.isfunction)
        if maker.__module__.startswith(networks.__name__) and needs_no_arguments(maker)
    }
    if name.lower() not in makers:
        raise InputError(f"pandapower has no grid '{name}'. {suggestion(name.lower(), makers)}")
    return makers[name.lower()]()


def needs_no_arguments(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return all(p.default is not p.empty or p.kind is p.VAR_KEYWORD for p in parameters)


def scale_powers(grid: Any, random: np.random.Generator) -> None:
    """Scale each load and generator, and then all generators to cover the change in load."""
    surplus = total_power(grid, *GENERATOR_TABLES) - total_power(grid, "load")
    for name in "load", *GENERATOR_TABLES:
        grid[name]["scaling"] *= random.uniform(*SCALES, len(grid[name]))
    if generated := total_power(grid, *GENERATOR_TABLES):
        for name in GENERATOR_TABLES:
            grid[name]["scaling"] *= (total_power(grid, "load") + surplus) / generated


def total_power(grid: Any, *tables: str) -> float:
    return sum((grid[n].p_mw * grid[n].scaling * grid[n].in_service).sum() for n in tables)


def take_branches_out(grid: Any, count: int, random: np.random.Generator) -> None:
    """Switch off up to `count` random branches, each of which leaves the grid connected."""
    if not count:
        return
    graph = create_nxgraph(grid)
    branches = [edge for edge in graph.edges(keys=True) if edge[2][0] in BRANCH_TABLES]
    for place in random.permutation(len(branches)):
        start, end, (table, row) = branches[place]
        graph.remove_edge(*branches[place])
        if not networkx.has_path(graph, start, end):
            graph.add_edge(*branches[place])
            continue
        grid[table].loc[row, "in_service"] = False
        if not (count := count - 1):
            return


def solved_graph(grid: Any) -> Data:
    """Solve the grid by Newton's method. Features are per unit, and angles in degrees."""
    pandapower.runpp(grid, init="dc", calculate_voltage_angles=True, voltage_depend_loads=False)
    case = grid._ppc["internal"]
    ends = case["branch"][:, [idx_brch.F_BUS, idx_brch.T_BUS]].real.T.astype(np.int64)
    floats = {
        "x": bus_features(case),
        "edge_attr": branch_features(case["branch"].real),
        "y": np.angle(case["V"] / case["V"][case["ref"][0]], deg=True),
        "dc_angle": np.degrees(dc_angles(case, ends)),
    }
    return Data(
        edge_index=torch.from_numpy(np.hstack([ends, ends[::-1]])),
        **{name: torch.tensor(array, dtype=torch.float32) for name, array in floats.items()},
    )


def dc_angles(case: dict[str, Any], ends: np.ndarray) -> np.ndarray:
    """Solve DC power flow, the linear model that leaves out losses and reactive power."""
    bus, branch = case["bus"], case["branch"].real
    from_bus, to_bus = (sparse.identity(len(bus), format="csr")[end] for end in ends)
    susceptance = sparse.diags(1 / (branch[:, idx_brch.BR_X] * branch[:, idx_brch.TAP]))
    spread = (from_bus - to_bus).T @ susceptance
    power = case["Sbus"].real - bus[:, idx_bus.GS] / case["baseMVA"]
    power += spread @ np.radians(branch[:, idx_brch.SHIFT])
    angle, free = np.zeros(len(bus)), bus[:, idx_bus.BUS_TYPE] != idx_bus.REF
    angle[free] = spsolve((spread @ (from_bus - to_bus))[free][:, free], power[free])
    return angle


def bus_features(case: dict[str, Any]) -> np.ndarray:
    """List what is given of P, Q and the voltage, the kind of bus, and the shunt's G and B."""
    bus, power = case["bus"], case["Sbus"]
    kinds = bus[:, [idx_bus.BUS_TYPE]] == [idx_bus.PQ, idx_bus.PV, idx_bus.REF]
    is_load, _, is_slack = kinds.T
    given = power.real * ~is_slack, power.imag * is_load, np.abs(case["V"]) * ~is_load
    return np.column_stack([*given, kinds, bus[:, [idx_bus.GS, idx_bus.BS]] / case["baseMVA"]])


def branch_features(branch: np.ndarray) -> np.ndarray:
    """List log |z|, r / |z|, charging, log tap ratio and phase shift: forward, and then back."""
    resistance, reactance = branch[:, idx_brch.BR_R], branch[:, idx_brch.BR_X]
    impedance = np.hypot(resistance, reactance)
    shared = np.log(impedance), resistance / impedance, branch[:, idx_brch.BR_B]
    tap, shift = np.log(branch[:, idx_brch.TAP]), np.radians(branch[:, idx_brch.SHIFT])
    return np.vstack([np.column_stack([*shared, sign * tap, sign * shift]) for sign in (1, -1)])
