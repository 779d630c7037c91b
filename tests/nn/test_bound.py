"""`bound` against its formula."""

import pytest
import torch
from torch.testing import assert_close

from graphgps_ext.nn.bound import bound


@pytest.mark.parametrize("limit", [1, 3])
def test_values_and_two_derivatives_are_right_also_in_a_row_of_zeros(limit):
    sizes = torch.tensor([0, 1e-3, 1, 30], dtype=torch.float64)[:, None]
    x = (sizes * torch.randn(4, 5, dtype=torch.float64)).requires_grad_()

    assert_close(bound(x, limit), x / (1 + x.square().mean(1, keepdim=True) / limit**2).sqrt())
    assert torch.autograd.gradcheck(bound, (x, limit))
    assert torch.autograd.gradgradcheck(bound, (x, limit))
