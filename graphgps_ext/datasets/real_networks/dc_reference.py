"""The scores of DC power flow, which engineers use, and a learned model has to beat."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import Data


def dc_errors(graphs: Sequence[Data], train: Tensor, test: Tensor) -> tuple[float, float]:
    """Return the test MAE as it is, and with each bus's mean training error taken off.

    `train` and `test` select the graphs of those parts.
    """
    errors = torch.stack([graph.dc_angle - graph.y for graph in graphs])
    corrected = errors - errors[train].mean(0)
    return float(errors[test].abs().mean()), float(corrected[test].abs().mean())


def describe_dc_errors(graphs: Sequence[Data], train: Tensor, test: Tensor) -> str:
    plain, corrected = dc_errors(graphs, train, test)
    return (
        f"DC power flow has a test MAE of {plain:.3g} degrees, and {corrected:.3g} with a mean "
        "correction for each bus."
    )
