import copy

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from ml.winograd import speed_up


def results(layer, maps, weights):
    output = layer(maps).relu_()
    return output, *torch.autograd.grad(output, (maps, *layer.parameters()), weights)


@given(st.integers(1, 14), st.integers(1, 14), st.booleans())
def test_outputs_and_gradients_are_those_of_a_plain_convolution(height, width, bias):
    count = 1500 // (height * width)
    torch.manual_seed(0)
    plain = nn.Conv2d(64, 5, 3, padding=1, bias=bias)
    fast = copy.deepcopy(plain)
    speed_up(fast)
    maps = torch.randn(count, 64, height, width, requires_grad=True)
    # Rounding may put an output on either side of zero, where the gradient jumps.
    weights = torch.randn(count, 5, height, width) * (plain(maps).abs() > 1e-3)

    found, expected = results(fast, maps, weights), results(plain, maps, weights)

    assert type(fast) is not nn.Conv2d
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)
