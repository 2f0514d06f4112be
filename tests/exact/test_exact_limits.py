"""``exact`` refuses what is past its limits. Each input here would otherwise exhaust memory or run for days."""

from decimal import Decimal

import mpmath
import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact

LINE = exact.Euclidean(1)
MANY = torch.zeros(1, 1).expand(10**12, 1)
NET = gm.nn.HorosphericalNetwork.from_neurons(gm.Euclidean(1), [[1.0]], [[1.0]], [0.0], [1.0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact.PoincareBall(2, digits=10**10), "digits must be at most 100000"),
        (lambda: exact.Product(LINE, digits=10**10), "digits must be at most 100000"),
        (lambda: exact.logm([[2]], digits=10**10), "digits must be at most 100000"),
        (lambda: exact.pairing("tanh", 3, 1, 1, digits=10**6), "digits must be at most 1000"),
        (lambda: exact.Sphere(10**12), "a point of this Sphere would hold"),
        (lambda: exact.SPD(10**5), "a point of this SPD would hold 10,000,000,000 numbers"),
        (lambda: exact.Product(*[exact.Euclidean(10**6)] * 1000), "a point of this Product would hold"),
        (lambda: exact.expm(np.broadcast_to(0.0, (10**6, 10**6))), "the matrix would hold"),
        (lambda: LINE.dist(MANY, [0]), "x would hold"),
        (lambda: LINE.mean(MANY), "points would hold"),
        (lambda: exact.evaluate(NET, MANY), "x would hold"),
        (lambda: LINE.dist([0], ["1e99999999999"]), "y holds a number whose decimal exponent"),
        (lambda: LINE.dist([0], [" 1E-99_999_999_999 "]), "y holds a number whose decimal exponent"),
        (lambda: LINE.dist([0], [Decimal("1e-99999999999")]), "y holds a number whose decimal exponent"),
        (lambda: LINE.dist([0], [mpmath.ldexp(1, 10**400)]), "y holds a number whose decimal exponent"),
        (lambda: exact.HeatKernel(exact.SPD(2), "1e99999999999"), "time holds a number whose decimal exponent"),
    ],
)
def test_input_past_a_limit_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_input_far_beyond_floats_is_within_the_limits():
    assert LINE.dist([0], [mpmath.ldexp(1, -20_000)]) == mpmath.ldexp(1, -20_000)
    assert float(mpmath.log10(LINE.dist([0], ["1e5000"]))) == pytest.approx(5000)
