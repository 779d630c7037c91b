"""What runs on the device, in a process of its own: `python -m ... TASK ARGUMENTS ANSWER_FILE`."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from torch_geometric.nn import GATv2Conv

from graphgps_ext.check import problems
from graphgps_ext.check.measuring import median_seconds, peak_bytes
from graphgps_ext.check.problems import LRGB_LAYER, errors, layers, training_step
from graphgps_ext.check.reference import dense_forward
from graphgps_ext.common.compat import has
from graphgps_ext.errors import InputError, WrongResultError
from graphgps_ext.kernels.trial import Outcome
from graphgps_ext.pagerank import ConvergenceWarning

CPU = torch.device("cpu")
TIMED = LRGB_LAYER, "ALS+", "HoGA"
# Autocast rounds the layers' dense products, which moves some scores across the LeakyReLU's kink.
BOUNDS = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.15}


def trial(device: torch.device, small: bool, allowed_slowdown: float) -> Outcome:
    """Compare Triton's results and times with those of plain torch."""
    shape = problems.SMALL_SHAPE if small else problems.LRGB_SHAPE
    ours, plain = layers("triton", shape), layers("portable", shape)
    if small:  # For Triton's interpreter.
        batches = {"small graphs": problems.batch_of([problems.mesh(2), problems.path(3)], shape)}
    else:
        batches = problems.batch_of_each_kind()

    def steps(name: str, batch: Any) -> list[Any]:
        return [training_step(side[name], batch, device, torch.float32) for side in (ours, plain)]

    for batch in batches.values():
        for name in [LRGB_LAYER] if small else ours:
            step, plain_step = steps(name, batch)
            expected = plain_step()
            try:  # A race need not show at once.
                error = max(max(errors(step(), expected)) for _ in range(1 if small else 5))
            except (WrongResultError, ConvergenceWarning, InputError):
                return Outcome("wrong", f"a solve of the layer {name} failed its check")
            if error > BOUNDS[torch.float32]:
                return Outcome("wrong", f"the layer {name} was off by {error:.1e}")
    times = {
        kind: median_seconds(1 if small else 9, *steps(LRGB_LAYER, batch))
        for kind, batch in batches.items()
    }
    return judge_speed(times, allowed_slowdown)


def judge_speed(times: dict[str, list[float]], allowed_slowdown: float) -> Outcome:
    """Judge `times`, which has Triton's seconds and plain torch's for each kind of batch."""
    slower_on = [kind for kind, (own, plain) in times.items() if own > allowed_slowdown * plain]
    parts = (f"{1e3 * a:.3g} against {1e3 * b:.3g} ms on {kind}" for kind, (a, b) in times.items())
    reason = f"beside plain torch it took {', '.join(parts)}"
    return Outcome("slower" if len(slower_on) == len(times) else "passed", reason, slower_on)


def measure(device: torch.device, backend: str) -> dict[str, list[list[Any]]]:
    return {"errors": error_rows(device, backend), "costs": cost_rows(device, backend)}


def error_rows(device: torch.device, backend: str) -> list[list[Any]]:
    """List each layer and case with the errors of its output and gradients, and their bound."""
    rows, small, large = [], problems.awkward_batch(), problems.large_batch()
    for name, layer in layers(backend).items():
        expected = training_step(layer, small, CPU, torch.float64, dense_forward)()
        for dtype in torch.float32, *autocast_types(device):
            forward, case = problems.call, "float32"
            if dtype != torch.float32:
                forward = torch.autocast(device.type, dtype)(forward)
                case = f"autocast, {str(dtype).removeprefix('torch.')}"
            found = training_step(layer, small, device, torch.float32, forward)()
            rows.append([name, case, *errors(found, expected), BOUNDS[dtype]])
        place = CPU if device.type == "mps" else device
        expected = training_step(layers("portable")[name], large, place, torch.float64)()
        found = training_step(layer, large, device, torch.float32)()
        rows.append(
            [name, "float32, large graphs", *errors(found, expected), BOUNDS[torch.float32]]
        )
    return rows


def autocast_types(device: torch.device) -> list[torch.dtype]:
    if device.type == "cuda":
        return [torch.float16, *[torch.bfloat16] * torch.cuda.is_bf16_supported()]
    if device.type == "cpu":
        return [*[torch.float16] * has("torch", "2.3"), torch.bfloat16]
    return [torch.float16]


def cost_rows(device: torch.device, backend: str) -> list[list[Any]]:
    """List each layer with its seconds and bytes. GATv2Conv comes first."""
    (heads, channels), batch = problems.LRGB_SHAPE, problems.lrgb_batch()
    width = heads * channels
    gat = GATv2Conv(width, channels, heads, edge_dim=width, add_self_loops=False)
    timed = {"GATv2Conv": gat} | {name: layers(backend)[name] for name in TIMED}
    steps = [training_step(layer, batch, device, torch.float32) for layer in timed.values()]
    seconds = median_seconds(3 if device == CPU else 15, *steps)
    peaks = [peak_bytes(step, device) for step in steps]
    return [list(row) for row in zip(timed, seconds, peaks)]


def main(task: str, device: str, **arguments: Any) -> Any:
    busy = Outcome("busy", "another process keeps the GPU, or its memory, to itself")
    try:
        place = torch.ones(1, device=device).device
    except RuntimeError:
        return busy
    if place.type == "cuda":
        torch.cuda.set_device(place)
    try:
        return trial(place, **arguments) if task == "trial" else measure(place, **arguments)
    except torch.cuda.OutOfMemoryError:
        return busy


if __name__ == "__main__":
    warnings.simplefilter("error", ConvergenceWarning)
    task, arguments, answer = sys.argv[1:]
    Path(answer).write_text(json.dumps(main(task, **json.loads(arguments))))
