"""LRIM-16-hard, after the Long-Range Ising Model benchmark (ICLR 2026)."""

import numpy as np
import torch
from numpy import ndarray
from torch_geometric.data import Data

SIDE, EXPONENT, TEMPERATURE = 16, 2.6, 8.8787
BURN_IN, SWEEPS_APART, SAMPLES_PER_CHAIN = 400, 20, 50


def ising_grids(count: int) -> list[Data]:
    """Make periodic grids of spins s, with the labels y_i = s_i Σ_j s_j / r_ij^2.6.

    A chain's samples stand in a row, so none of the three splits shares a chain with another.
    """
    places = np.stack(np.divmod(np.arange(SIDE**2), SIDE), axis=1)
    gaps = np.abs(places[:, None] - places)
    distance = np.linalg.norm(np.minimum(gaps, SIDE - gaps), axis=2)
    coupling = np.where(distance > 0, distance, np.inf) ** -EXPONENT
    edge_index = torch.tensor(np.argwhere(distance == 1).T).long()

    spins = metropolis(coupling, -(-count // SAMPLES_PER_CHAIN))[:count]
    labels = spins * (spins @ coupling)
    xs, ys = (torch.tensor(array, dtype=torch.float32) for array in (spins, labels))
    return [Data(x[:, None], edge_index, y=y) for x, y in zip(xs, ys)]


def metropolis(coupling: ndarray, chains: int) -> ndarray:
    """Sample spins [chains × SAMPLES_PER_CHAIN, sites], from chains that advance side by side."""
    random, sites = np.random.default_rng(SIDE), len(coupling)
    spins, samples = random.choice([-1.0, 1.0], (sites, chains)), []
    for sweep in range(1, BURN_IN + SWEEPS_APART * SAMPLES_PER_CHAIN + 1):
        # A spin flips with probability min(1, exp(-2 y / T)).
        limits = random.exponential(TEMPERATURE / 2, spins.shape)
        for site in random.permutation(sites):
            spins[site, spins[site] * (coupling[site] @ spins) < limits[site]] *= -1
        if sweep > BURN_IN and sweep % SWEEPS_APART == 0:
            samples.append((spins * random.choice([-1, 1], chains)).T)
    return np.stack(samples, axis=1).reshape(-1, sites)
