"""Threads, worker processes and the disk cache of the tuned back end."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import dense
from support.graphs import batch_of, mesh, star
from support.isolated import run_python

from graphgps_ext import ALSConv, ppr
from graphgps_ext.kernels.cpu.interrupts import interruptibly
from graphgps_ext.kernels.cpu.threads import thread_count
from graphgps_ext.machine.signals import handling


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def solve(_=None):
    edge_index, nodes = mesh()
    v = torch.linspace(-1, 1, nodes * 40).view(nodes, 40)
    return ppr(v, edge_index, torch.full((edge_index.size(1),), 1 / 8), 0.1)


def test_threads_follow_torch_and_do_not_change_the_result(set_threads):
    edge_index, batch = batch_of(*[mesh()] * 12)
    weight = dense.random_weights((edge_index, len(batch)), 3).float().requires_grad_()
    v = torch.randn(len(batch), 3, 19, requires_grad=True)
    results = []
    for threads in 1, 3:
        set_threads(threads)
        assert thread_count(tasks=100) == threads
        z = ppr(v, edge_index, weight, 0.05, batch=batch)
        results.append([z, *torch.autograd.grad(z, (v, weight), v.detach())])
    assert all(map(torch.equal, *results))


@pytest.mark.parametrize("ada_term", [False, True])
@pytest.mark.parametrize(("solver", "symmetric"), [("power", False), ("cg", True), ("auto", False)])
def test_threads_share_one_large_graph(set_threads, solver, symmetric, ada_term):
    """Copies of a small graph, shuffled, so that a dense solve of one gives the answer."""
    small, copies = batch_of(mesh(6), star(40)), 300
    small = small[0], len(small[1])
    edge_index, batch = batch_of(*[small] * copies)
    order = torch.randperm(len(batch))
    weight = dense.random_weights(small, 1, symmetric)
    v, grad = dense.exact(torch.randn(small[1], 1, 5)), torch.randn(small[1], 1, 5).double()
    expected = dense.ppr(v, small[0], weight, 0.05)
    expected = expected, *torch.autograd.grad(expected, v, grad)

    def spread(values):
        return values.detach().float().repeat(copies, 1, 1)[order.argsort()]

    results = []
    for threads in 3, 3, 2:
        set_threads(threads)
        x, weights = spread(v).requires_grad_(), weight.float().repeat(copies, 1)
        options = {"solver": solver, "symmetric": symmetric, "ada_term": ada_term}
        z = ppr(x, order[edge_index], weights, 0.05, **options)
        results.append([z, *torch.autograd.grad(z, x, spread(grad))])
        for ours, theirs in zip(results[-1], expected):
            assert dense.relative_error(ours, spread(theirs).double(), dim=0) < 1e-3
    assert all(map(torch.equal, *results[:2]))


def test_callers_may_overlap():
    expected = solve()
    with ThreadPoolExecutor(4) as pool:
        assert all(torch.equal(z, expected) for z in pool.map(solve, range(16)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_forked_data_loader_workers_can_solve_too():
    expected = solve()
    loader = torch.utils.data.DataLoader(
        range(4), num_workers=2, collate_fn=solve, multiprocessing_context="fork", timeout=60
    )
    for z in loader:
        assert torch.equal(z, expected) and torch.equal(solve(), expected)


def test_a_graph_too_large_for_heads_to_share_a_vector():
    edge_index, nodes = mesh(100)
    conv, x = ALSConv(4, 3, heads=2), torch.randn(nodes, 4)
    tuned = conv(x, edge_index)
    conv.backend = "portable"
    torch.testing.assert_close(tuned, conv(x, edge_index), atol=2e-3, rtol=0)


@pytest.mark.slow
def test_a_new_process_loads_the_compiled_code():
    solve()
    script = """
import torch, graphgps_ext
from graphgps_ext.kernels.cpu.tiles import solve_tiles
graphgps_ext.ppr(torch.ones(2, 1), torch.tensor([[0], [1]]), torch.ones(1), 0.5)
print(len(solve_tiles.stats.cache_hits), len(solve_tiles.stats.cache_misses))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1", "0"]


INTERRUPTED = """
import os, signal, sys, threading, torch
from graphgps_ext import ppr

torch.set_num_threads(2)
nodes, channels = 100_000, int(sys.argv[1])
ring = torch.stack([torch.arange(nodes), torch.arange(nodes).roll(1)])
problem = torch.randn(nodes, channels), ring, torch.ones(nodes)
expected = ppr(*problem, 0.5)
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    ppr(*problem, 1e-6, solver="power", max_iter=10**7)  # This would take hours.
except KeyboardInterrupt:
    print("stopped", torch.equal(ppr(*problem, 0.5), expected))
"""


@pytest.mark.parametrize("channels", [3, 40], ids=["a team", "a tile each"])
def test_ctrl_c_stops_a_solve(channels, tmp_path):
    assert run_python(INTERRUPTED, [channels], tmp_path).output == "stopped True\n"


def test_a_handler_that_only_takes_note_gets_the_whole_result():
    calls, notes = [], []

    def work(flag):
        if not calls:
            signal.raise_signal(signal.SIGINT)
        calls.append(int(flag[0]))
        return len(calls)

    with handling(lambda *_: notes.append(len(calls)), signal.SIGINT):
        assert interruptibly(work) == 2
    assert calls == [1, 0] and notes == [1]
