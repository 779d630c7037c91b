"""Weights that a host's model and ours both get without a file, and a digest of what they give."""

import re

import numpy as np
import torch

ENCODINGS = "EigVals", "pestat_RWSE"


def numbers(seed, shape):
    """NumPy promises never to change this generator."""
    return torch.tensor(np.random.RandomState(seed).standard_normal(tuple(shape))).float()


def place(name):
    """The same in both models: the host adds a local model of ours after the rest."""
    layer = re.match(r"(?:gnn_)?layers\.(\d+)\.(local_model)?", name)
    return (1, int(layer[1]), not layer[2]) if layer else (2 * name.startswith("post_mp"),)


def with_fixed_weights(model):
    weights = model.state_dict()
    names = sorted(
        (name for name in weights if not name.endswith(("_x_mean", "_x_std"))), key=place
    )
    for seed, name in enumerate(names):
        tensor = weights[name]
        if tensor.dim() > 1:
            tensor.copy_(numbers(seed, tensor.shape) / tensor.size(-1) ** 0.5)
            if name.endswith("in_proj_weight"):  # Sharp attention would magnify a CPU's rounding.
                tensor.mul_(0.2)
        elif name.endswith(("weight", "running_var")):
            tensor.copy_((0.1 * numbers(seed, tensor.shape) + 0.7 * name.endswith("var")).exp())
        elif tensor.is_floating_point():
            tensor.copy_(0.1 * numbers(seed, tensor.shape))
    return model.eval()


def sample(tensor, count):
    flat = tensor.flatten().nan_to_num(-1)
    return [float(f"{x:.7g}") for x in flat[np.linspace(0, len(flat) - 1, count).astype(int)]]


def answer(model, out, scores, graph):
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "out": sample(out, 23),
        "scores": {name: float(f"{float(score):.6g}") for name, score in scores.items()},
        "encodings": [x for name in ENCODINGS if name in graph for x in sample(graph[name], 12)],
    }
