"""Chebyshev series are found to rounding, whatever the number of nodes asked for."""

import math

import torch

from geomnn._numerics import chebyshev
from tests.helpers import largest, tensor


def test_a_quadratic_gives_its_three_coefficients_and_no_others(device):
    """1 + t / 4 + t^2 / 2 is 1.25 T_0 + 0.25 T_1 + 0.25 T_2."""
    for least in range(3, 400):
        t = chebyshev.nodes(least, device)
        expected = torch.nn.functional.pad(tensor([1.25, 0.25, 0.25]), (0, len(t) - 3))
        assert len(t) >= least
        assert largest(chebyshev.coefficients(1 + t / 4 + t**2 / 2).cpu() - expected) < 4 * math.ulp(1)
