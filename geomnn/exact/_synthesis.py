"""S[R[f]] at one point for a heat kernel ``f``, as the sum of a finite network in Arb.

About the centre ``y``, ``R(a,u,b) = exp(varrho . <y,u>) T(a, b - a . <y,u>)``, where the slice formula gives
``T(a,b) = (1/2pi) int p(wa) F(wa) conj(rho#(w)) exp(iwb) dw`` from the Plancherel density ``p`` and the spherical
transform ``F``. So the biases are shifted by ``a . <y,u>``, and one table of ``T`` serves every ``u``.
"""

import math
from collections.abc import Iterator
from itertools import accumulate, islice, product
from operator import mul
from typing import NamedTuple

from flint import acb, arb, arb_mat

from ._activations import SIGMAS, SMOOTH
from ._adaptive_precision import bit_span
from ._arb import Ball, arb_precision, ball, dot
from ._heat import HeatKernel
from ._input import Array
from ._plan import Plan, Wavelet

# Rows of the table that are held at one time.
_BLOCK = 256


class _Scale(NamedTuple):
    """A node on one axis of ``a``, with its weight and that axis's factor of ``p F`` at each frequency."""

    size: Ball
    weight: Ball
    spectrum: list[Ball]


def _boundary_rule(f: HeatKernel, x: Array, count: int) -> Iterator[tuple[list[Ball], Ball]]:
    """Nodes and weights for ``du``, evenly spaced as seen from halfway between ``x`` and the centre.

    The integrand is symmetric about the geodesic through the two, so the nodes cover one side of it.
    """
    plane = f._plane
    start, end = plane.point(x), plane.point(f.center)
    time, first, second = (p + q for p, q in zip(start, end, strict=True))
    middle = acb(first, second) / (time + (time * time - first * first - second * second).sqrt())
    point = acb(start[1], start[2]) / (start[0] + 1)
    heading = ((point - middle) / (1 - middle.conjugate() * point)).mid().arg().mid()
    for index in range(count):
        seen = acb(0, heading + arb.pi() * (2 * index + 1) / (2 * count)).exp()
        denominator = 1 + middle.conjugate() * seen
        u = (seen + middle) / denominator
        weight = (1 - (middle * middle.conjugate()).real) / abs(denominator) ** 2 / count
        yield plane.boundary_point(u), weight


def _directions(f: HeatKernel, x: Array, count: int) -> list[tuple[list[Ball], Ball]]:
    """For each ``u``: ``<x,u> - <y,u>`` on the axes of ``a``, and ``du exp(varrho . (<x,u> + <y,u>))``."""
    at_point, at_center = (f.space._arb_composite_distance(point) for point in (x, f.center))
    varrho = f.space._arb_varrho()
    found = []
    for u, weight in _boundary_rule(f, x, count):
        here, there = at_point(u), at_center(u)
        rise = f._plane.components([p - q for p, q in zip(here, there, strict=True)])
        found.append((rise, weight * (dot(varrho, here) + dot(varrho, there)).exp()))
    return found


def _axes(f: HeatKernel, plan: Plan, frequencies: list[Ball]) -> list[list[_Scale]]:
    """The positive half of each axis of ``a``. The axes are those of ``Plane.components``.

    ``(a, b) -> (-a, -b)`` and the Weyl group carry these nodes to all the others, so each axis's weights are doubled.
    """
    pi = arb.pi()
    time = ball(f.time * f._plane.laplace_factor)
    # The length of the plane's root, which is 2 |varrho|.
    root = ball(-f._plane.curvature / f._plane.laplace_factor).sqrt()
    constant = ball(f._plane.plancherel_factor) / pi**f.space.rank * (-time * root**2 / 4).exp()

    def line(lam: Ball) -> Ball:
        return (-time * lam * lam).exp()

    def plane(lam: Ball) -> Ball:
        return constant * lam * (pi * lam / root).tanh() * line(lam)

    axes = []
    for factor, knee, count in zip((line, plane)[-len(plan.knees) :], plan.knees, plan.scale_counts(), strict=True):
        nodes = [arb(plan.scale_step) * (index + 0.5) for index in range(count)]
        rule = [(root * knee * v.sinh(), 2 * root * knee * v.cosh() * plan.scale_step) for v in nodes]
        axes.append([_Scale(a, weight, [factor(a * w) for w in frequencies]) for a, weight in rule])
    return axes


def _slice_matrix(plan: Plan, rho: Wavelet, frequencies: list[Ball]) -> arb_mat:
    """From ``p F`` at the frequencies to ``T`` at the biases ``b >= 0``. ``T`` has the parity of ``rho``."""
    waves = [(arb(4 * index - rho.order * plan.period) / (2 * plan.period)).cos_pi() for index in range(plan.period)]
    rows = []
    for j, w in enumerate(frequencies, 1):
        size = frequencies[0] / arb.pi() * w**rho.order * (-((w * rho.width) ** 2) / 2).exp()
        rows.append([size * waves[j * k % plan.period] for k in range(plan.biases + 1)])
    return arb_mat(rows)


def _table(f: HeatKernel, plan: Plan, rho: Wavelet) -> Iterator[tuple[list[Ball], Ball, list[Ball]]]:
    """Each scale ``a``, its weight, and ``T(a, b)`` at all the biases."""
    frequencies = [2 * arb.pi() * j / plan.period / plan.bias_step for j in range(1, plan.frequencies + 1)]
    matrix = _slice_matrix(plan, rho, frequencies)
    nodes = product(*_axes(f, plan, frequencies))
    while block := list(islice(nodes, _BLOCK)):
        spectra = [
            node[0].spectrum if len(node) == 1 else list(map(mul, *(s.spectrum for s in node))) for node in block
        ]
        for node, half in zip(block, (arb_mat(spectra) * matrix).tolist(), strict=True):
            mirrored = [-value for value in half[:0:-1]] if rho.order % 2 else half[:0:-1]
            yield [scale.size for scale in node], math.prod(scale.weight for scale in node), mirrored + half


def synthesis(f: HeatKernel, x: Array, activation: str, rho: Wavelet, plan: Plan) -> tuple[Ball, int]:
    """The ball holds the sum on this plan's nodes, not the integral. With it comes the count of values of sigma."""
    sigma, shape = SIGMAS[activation], SMOOTH[activation]
    # Near the rim the geometry cancels, by less than the input is long.
    with arb_precision(plan.bits + 8 * bit_span([*x.flat, *f.center.flat, f._plane.curvature])):
        directions = _directions(f, x, plan.directions)
    with arb_precision(plan.bits):
        biases = [arb(plan.bias_step) * k for k in range(-plan.biases, plan.biases + 1)]
        total, count = arb(0), 0
        for a, scale_weight, row in _table(f, plan, rho):
            if shape.pole_order:
                masses = list(accumulate(row, initial=arb(0)))
                moments = list(accumulate(map(mul, row, biases), initial=arb(0)))
            for rise, direction_weight in directions:
                z = dot(a, rise)
                edges = (math.ceil((float(z) + side * plan.window) / plan.bias_step) for side in (-1, 1))
                low, high = (min(max(plan.biases + edge, 0), len(row)) for edge in edges)
                value = dot(row[low:high], [sigma(z - b) for b in biases[low:high]])
                if shape.pole_order:
                    # The saturated neurons lie on an asymptote, so running sums of their coefficients are enough.
                    for (constant, slope), start, stop in ((shape.right, 0, low), (shape.left, high, -1)):
                        value += (constant + slope * z) * (masses[stop] - masses[start])
                        value -= slope * (moments[stop] - moments[start])
                total += scale_weight * direction_weight * value
                count += high - low
        return total * plan.bias_step * ball(f.weight), count
