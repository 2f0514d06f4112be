"""The neurons that share a boundary point, as one term.

In rank one they add up to ``w^-power`` times a function of ``log w``, their profile. On the ball ``|log w| <= reach``,
and there the profile is replaced by its Chebyshev interpolant, with a proved error.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import acb, acb_poly, arb, arb_poly, ctx, fmpz_poly

from .._arb import Ball, dot
from .._input import read_floats
from . import _chebyshev as chebyshev
from ._charts import Chart, Grid
from ._chebyshev import Decay
from ._horospheres import Horospheres
from ._neurons import Neuron
from ._sigmas import ACTIVATIONS, Sigma

# The most neurons that are enclosed one by one. A bundle counts as one.
MOST_TERMS = 10_000
# Fewer neurons than this are quicker one by one (empirical).
_FEWEST = 32
# The nodes on which a profile may be interpolated, and the logarithms of rho that are tried.
_COUNTS = (16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512)
_RATES = [0.015 * 1.1**k for k in range(60)]
# The least error that an interpolant aims at, relative to the sum of the weights.
_FLOOR = 2.0**-90
_UNIT, _ONE = arb(0, 1), arb(1)


def polynomial(series: list[Ball]) -> Sigma:
    """``sum c_k T_k(z)`` for exact ``c_k``. Its values hold for ``|z| <= 1`` only, and its majorant everywhere.

    In powers of ``z`` it cancels by under two bits a degree. So it is evaluated with that many more, at an exact
    point, and Markov's inequality ``|T_k'| <= k^2`` covers the rest of the ball.
    """
    is_complex = any(isinstance(c, acb) for c in series)
    kind: Any = acb_poly if is_complex else arb_poly
    bits = ctx.prec + 2 * len(series)
    with ctx.workprec(bits):
        powers = sum((kind(fmpz_poly.chebyshev_t(k).coeffs()) * c for k, c in enumerate(series)), kind())
    sizes = [c.abs_upper() for c in series]
    steepest = (acb(_UNIT, _UNIT) if is_complex else _UNIT) * dot(sizes, [k * k for k in range(len(sizes))])
    growth = arb_poly(sizes)

    def value(z: Ball) -> Ball:
        with ctx.workprec(bits):
            return powers(min(max(z.mid(), -_ONE), _ONE)) + steepest * z.rad()

    def majorant(x: Ball, y: Ball) -> Ball:
        """``|T_k| <= rho^k`` in the Bernstein ellipse through the farthest corner."""
        corner = acb(x.abs_upper(), y)
        axis = ((abs(corner - 1) + abs(corner + 1)) / 2).upper().max(_ONE).upper()
        return growth(axis.acosh().exp().upper())

    return Sigma(value, value, majorant)


class Bundle:
    """Neurons with one boundary point, no tilt and a smooth activation. Each list in ``families`` has one slope."""

    def __init__(self, chart: Chart, families: list[list[Neuron]]) -> None:
        self.families, self.reach = families, chart.reach.upper()
        self.horospheres, self.sigma = families[0][0].horospheres, families[0][0].sigma
        self.cost = sum(map(len, families))

    def _profile(self, families: list[list[Neuron]], places: list[Ball]) -> list[Ball]:
        sigma, totals = self.sigma.value, [arb(0)] * len(places)
        for family in families:
            weights, biases = [neuron.weight for neuron in family], [neuron.bias for neuron in family]
            for index, place in enumerate(places):
                scaled = family[0].slope * place
                totals[index] += dot(weights, map(sigma, [scaled - bias for bias in biases]))
        return totals

    def values(self, grid: Grid) -> list[Ball]:
        """Neuron by neuron."""
        logarithms = [w.log() for _, row in self.horospheres.values(grid) for w in row]
        sums = self._profile(self.families, logarithms)
        return [total * (-self.horospheres.power * log_w).exp() for total, log_w in zip(sums, logarithms, strict=True)]

    def _plan(self, family: list[Neuron], allowed: Ball) -> tuple[int, Ball] | None:
        """The nodes for a family's part of the profile and the error that they leave, or None if there are too many."""
        size = sum(abs(neuron.weight) for neuron in family)
        biases = min(neuron.bias.lower() for neuron in family).union(max(neuron.bias.upper() for neuron in family))
        stretch = abs(family[0].slope) * self.reach

        def decays() -> Iterator[Decay]:
            for rate in _RATES:
                sinh, cosh = arb(rate).sinh_cosh()
                yield Decay(
                    0, rate, size * self.sigma.majorant(_UNIT * stretch * cosh - biases, (stretch * sinh).upper())
                )

        best, needed = chebyshev.best_decay(decays(), allowed.max(size * _FLOOR))
        count = next((count for count in _COUNTS if count >= needed), None)
        return None if best is None or count is None else (count, best.line_error(count))

    def condense(self, allowed: Ball) -> tuple[list[Neuron], Ball]:
        """Terms whose sum is near the bundle's on the ball, and a bound on the difference, about ``allowed``.

        They are one neuron whose activation is a polynomial, and the neurons that are too sharp for it.
        """
        amplitude = (self.horospheres.power * self.reach).exp()
        share = allowed / (2 * amplitude)
        groups: dict[int, list[list[Neuron]]] = defaultdict(list)
        sharp: list[Neuron] = []
        error = arb(0)
        for family in self.families:
            if plan := self._plan(family, share / len(self.families)):
                groups[plan[0]].append(family)
                error += plan[1]
            else:
                sharp += family
        if not groups:
            return sharp, error
        series = chebyshev.array([arb(0)], (1,))
        for count, families in groups.items():
            values = self._profile(families, [self.reach * node for node in chebyshev.nodes(count)])
            series = chebyshev.add(series, chebyshev.interpolate(chebyshev.array(values, (count,))))
        series, dropped, _ = chebyshev.trim(series, share)
        middles = [c.mid() for c in series]
        error += dropped + sum((c - middle).abs_upper() for c, middle in zip(series, middles, strict=True))
        zero, cost = arb(0), 2 + len(middles) // 16
        neuron = Neuron(self.horospheres, polynomial(middles), 1 / self.reach, zero, zero, _ONE, cost)
        return [neuron, *sharp], amplitude * error


def check_terms(count: int) -> None:
    if count > MOST_TERMS:
        raise ValueError(
            f"the network has {count:,} neurons that must be enclosed one by one, and certify takes at most "
            f"{MOST_TERMS:,}; only smooth, not too sharp neurons that share a boundary point of a PoincareBall count "
            "as one. geomnn.approximate builds far smaller networks"
        )


def read_neurons(chart: Chart, activation: str, neurons: Any, weighted: bool = True) -> list[Neuron | Bundle]:
    """The floats of ``net.neurons()``, taken as exact."""
    a, u, b, c = (read_floats(name, part) for name, part in zip("aubc", neurons, strict=True))
    sigma, rank = ACTIVATIONS[activation], len(chart.per_s)
    if c.size != b.size:
        raise ValueError(f"the network must have one output, but its c has shape {c.shape}; certify each on its own")
    if (a.shape, u.shape, b.ndim) != ((b.size, rank), (b.size, *chart.boundary_shape), 1):
        raise ValueError(f"the network's a, u and b have shapes {a.shape}, {u.shape}, {b.shape}, which do not fit")
    if {a.dtype, u.dtype, b.dtype, c.real.dtype} != {np.dtype(np.float64)}:
        raise ValueError("the network's weights must be floats of at most 64 bits, and only c may be complex")
    sharing: dict[bytes, list[int]] = defaultdict(list)
    for index, entries in enumerate(u):
        sharing[entries.tobytes()].append(index)
    fewest = _FEWEST if rank == 1 and sigma.pieces is None else np.inf
    check_terms(sum(1 if len(indices) >= fewest else len(indices) for indices in sharing.values()))
    scales, biases, coefficients = a.tolist(), b.tolist(), c.ravel().tolist()
    found: list[Neuron | Bundle] = []
    for indices in sharing.values():
        horospheres = Horospheres(chart, [arb(entry) for entry in u[indices[0]].ravel().tolist()], weighted)
        if not horospheres.is_finite():
            raise ValueError(f"the network's u[{indices[0]}] is not a point of the boundary")
        families: dict[tuple[float, ...], list[Neuron]] = defaultdict(list)
        for index in indices:
            if coefficient := coefficients[index]:
                scale = scales[index]
                weight = horospheres.weight * (acb(coefficient) if coefficient.imag else arb(coefficient.real))
                slope, tilt, height = (dot(part, scale) for part in (chart.per_log_w, chart.per_s, horospheres.heights))
                families[tuple(scale)].append(Neuron(horospheres, sigma, slope, tilt, biases[index] - height, weight))
        if families and len(indices) >= fewest:
            found.append(Bundle(chart, list(families.values())))
        else:
            found += [neuron for family in families.values() for neuron in family]
    return found
