"""The reconstruction formula at one point, to many digits and with its own error estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb

from ._activations import SMOOTH
from ._arb import Ball, arb_precision, midpoint
from ._heat import HeatKernel
from ._input import Array, read, read_count, read_digits
from ._plan import Plan, Problem, Wavelet, default_wavelet, plan
from ._precision import GUARD_DIGITS, mp, public
from ._synthesis import synthesis

_MOST_DIGITS = 100
# The limits on Problem.decay, in e-folds, and on Plan.work, in values of sigma.
_MOST_DECAY = 250.0
_MOST_WORK = 5e7
_MOST_ATTEMPTS = 4
_HIGHEST_ORDER = 400
# In e-folds: what the first run is given to spare, and by how much the second is finer.
_MARGIN, _GAIN = 4.0, 7.0


@dataclass(frozen=True)
class PointReconstruction:
    """The reconstruction formula's value at one point, which ``reconstruct_at`` returns.

    By the theorem, ``S[R[f;rho]](x)`` equals ``pairing(activation, order, width, rank) * f(x)``.

    Attributes:
        value: The sum on the finer grid, as an mpf.
        error: An estimate of its absolute error: its distance from the sum on a coarser grid, and the rounding of both.
        order: The wavelet ``rho`` is this derivative of a normal density.
        width: The standard deviation of that density.
        neurons: The number of values of ``sigma`` in that sum.
    """

    value: Any
    error: Any
    order: int
    width: float
    neurons: int


def _read_terms(f: Any) -> list[HeatKernel]:
    terms = list(f) if isinstance(f, Sequence) else [f]
    if not terms or not all(isinstance(term, HeatKernel) for term in terms):
        raise TypeError(f"f must be a geomnn.exact.HeatKernel, or a list of them that stands for their sum, not {f!r}")
    if len({(type(term.space), term._plane.curvature) for term in terms}) > 1:
        raise ValueError("the terms of f must share one space")
    return terms


def _read_wavelet(rho: Any, activation: str, rank: int) -> Wavelet:
    pair = (rho.order, rho.width) if hasattr(rho, "width") else rho
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"rho must be a geomnn.GaussianDerivative or a pair (order, width), not {rho!r}")
    order, width = read_count(pair[0], "the order of rho"), read(pair[1], "the width of rho", ()).item()
    pole_order = SMOOTH[activation].pole_order
    if not pole_order + rank <= order <= _HIGHEST_ORDER or (order - pole_order) % 2:
        raise ValueError(
            f"for {activation}, the order of rho must be {'odd' if pole_order % 2 else 'even'} and from "
            f"{pole_order + rank} to {_HIGHEST_ORDER}, not {order}"
        )
    if not 0.1 <= width <= 100 or float(width) != width:
        raise ValueError(f"the width of rho must be a float from 0.1 to 100, not {pair[1]!r}")
    return Wavelet(order, float(width))


def _problem(term: HeatKernel, x: Array) -> Problem:
    with mp.workdps(20):
        problem = Problem(term.space.rank, float(term._plane_time), *map(float, term._offsets(x, 20)))
    if problem.decay > _MOST_DECAY:
        raise ValueError(
            f"x is too far from the centre for this time: distance^2 / (4 time) is {problem.decay:.4g}, "
            f"and the limit is {_MOST_DECAY:g}"
        )
    return problem


def _plans(problems: list[Problem], activation: str, rho: Wavelet, efolds: float) -> tuple[list[Plan], list[Plan]]:
    """For each term, a coarse plan and a fine one. They differ in every rule, so that their change shows each error."""
    sigma = SMOOTH[activation]
    coarse, fine = [], []
    for problem in problems:
        first, second = (plan(problem, sigma, rho, efolds + problem.decay + gain) for gain in (0, _GAIN))
        coarse.append(first)
        fine.append(second._replace(directions=max(second.directions, first.directions + 1)))
    return coarse, fine


def _sum(terms: list[HeatKernel], x: Array, activation: str, rho: Wavelet, plans: list[Plan]) -> tuple[Ball, int]:
    runs = [synthesis(term, x, activation, rho, plan) for term, plan in zip(terms, plans, strict=True)]
    with arb_precision(max(plan.bits for plan in plans)):
        return sum((value for value, _ in runs), arb(0)), sum(count for _, count in runs)


def reconstruct_at(
    f: HeatKernel | Sequence[HeatKernel], x: Any, digits: int = 30, *, activation: str = "tanh", rho: Any = None
) -> PointReconstruction:
    """Compute the left side of the reconstruction formula at one point, at any precision.

    That is ``S[R[f;rho]](x)``, the integral of the neurons against the ridgelet transform of ``f``, by quadrature in
    ``a``, ``u`` and ``b``. It is not divided by the pairing, and ``f(x)`` is not used. The sum is taken on two grids
    that differ in every step and cut-off, and both are refined until they agree. Their difference is an estimate of the
    error, not a proved bound.

    Args:
        f: A ``HeatKernel``, or a list of them that stands for their sum.
        x: One point of their space.
        digits: The relative accuracy, in digits; at most 100.
        activation: The name of an analytic one: any built-in but ``"relu"``, ``"step"`` and ``"elu"``.
        rho: A ``GaussianDerivative`` or a pair ``(order, width)``. By default, one whose order suits ``digits``.

    Returns:
        A ``PointReconstruction``.

    Raises:
        ValueError: At once, if a grid would take more work than 5e7 values of sigma.
        ArithmeticError: If refinement within that limit does not reach ``digits``, as where the terms of ``f`` cancel.

    Example:
        >>> f = gm.exact.HeatKernel(gm.PoincareBall(2), 1)
        >>> left = gm.exact.reconstruct_at(f, [0, 0], digits=6, activation="gaussian")
        >>> right = gm.exact.pairing("gaussian", left.order, left.width, 1, digits=8) * f([0, 0], digits=8)
        >>> round(float(left.value / right), 5)
        1.0
    """
    terms, digits = _read_terms(f), read_digits(digits, _MOST_DIGITS)
    if not isinstance(activation, str) or activation not in SMOOTH:
        raise ValueError(f"activation must be one of {', '.join(SMOOTH)}, which are analytic, not {activation!r}")
    space = terms[0].space
    (point,) = space._points(x=x)
    problems = [_problem(term, point) for term in terms]
    given = None if rho is None else _read_wavelet(rho, activation, space.rank)
    efolds, decay = digits * math.log(10) + _MARGIN, max(problem.decay for problem in problems)
    for attempt in range(_MOST_ATTEMPTS):
        wavelet = given or default_wavelet(SMOOTH[activation], space.rank, efolds + decay)
        grids = _plans(problems, activation, wavelet, efolds)
        if (work := sum(plan.work() for plan in grids[1])) > _MOST_WORK:
            if attempt:
                break
            raise ValueError(
                f"this needs the work of {work:.1e} values of sigma, and the limit is {_MOST_WORK:.0e}; ask for fewer "
                "digits, a point nearer the centre, the gaussian activation or the default rho"
            )
        (coarse, _), (fine, neurons) = (_sum(terms, point, activation, wavelet, plans) for plans in grids)
        with arb_precision(53), mp.workprec(53):
            value = midpoint(fine, digits)
            error = midpoint(abs(fine - coarse).upper(), 1) + abs(value) / 10 ** (digits + GUARD_DIGITS)
            if error * 10**digits <= abs(value):
                return PointReconstruction(public(value), public(error), wavelet.order, wavelet.width, neurons)
            efolds += _GAIN + float(mp.log(error * 10**digits / max(abs(value), error)))
    raise ArithmeticError(
        f"could not reach {digits} digits: the sum {mp.nstr(value)} is uncertain by {mp.nstr(error, 2)}"
    )
