"""`gated_linear` against its formula."""

from functools import partial

import pytest
import torch
from support import dense
from torch.nn import functional

from graphgps_ext.nn.gated_linear import gated_linear


@pytest.mark.parametrize("gelu", [False, True])
@pytest.mark.parametrize("rows", [3, 32])
def test_values_and_two_derivatives_are_right(gelu, rows):
    shapes = (rows, 2), (rows, 2), (3, 2), (3,)
    gates, values, weight, bias = inputs = [dense.exact(torch.randn(shape)) for shape in shapes]
    function = partial(gated_linear, gelu=gelu)

    expected = ((functional.gelu(gates) if gelu else gates) * values) @ weight.T + bias
    torch.testing.assert_close(function(*inputs), expected)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)
