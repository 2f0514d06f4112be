"""Proved bounds on ``sup |net - f|`` over a closed geodesic ball of hyperbolic 2- or 3-space, or of SPD(2).

Every number below is an Arb ball that holds the true value. Floats enter as exact inputs, or to choose a degree, an
ellipse or a cut; a poor choice costs time or sharpness, never truth.

1. A chart maps the unit square or cube onto the ball (``_charts``). There ``net - f`` is a sum of terms: one for each
   neuron (``_neurons``), and one for the target (``_formula``), which is first proved to be continuous.
   A network with ``weighted=False`` differs only in that the factor of each neuron is 1 (``_horospheres``).
2. Take a cell, a box in the cube. Let one coordinate range over a Bernstein ellipse of parameter ``rho`` about its side
   while the others stay in theirs. A finite ``majorant`` proves that a term is holomorphic there, and at most ``M``.
   Its Chebyshev coefficients along that axis are then at most ``2 M rho^-k``. On ``n`` Chebyshev nodes a later ``T_k``
   equals an earlier one up to sign, or vanishes, so interpolation errs by at most ``4 M rho^(1-n) / (rho - 1)``.
3. With ``I_j`` for interpolation along axis ``j``, ``1 - I_0 I_1 I_2 = (1 - I_0) + I_0 (1 - I_1) + I_0 I_1 (1 - I_2)``.
   The norm of ``I_j`` is at most ``1 + (2/pi) log n``, which is under 4 for ``n <= 100``. So the errors of step 2,
   weighted by ``4^j``, add up to a bound on the whole cell (``_chebyshev``).
4. A term with a kink in or near the cell has no finite majorant. But in the cell's coordinates ``xi``, which fill
   ``[-1, 1]^d``, every term lies in ``constant + slopes . xi``, for a ball ``constant`` that may be wide. That comes
   from its range, or from affine arithmetic (``_linear``), and needs no smoothness. A neuron whose argument keeps one
   sign on the closed cell equals an entire function there, which replaces it (``_sigmas``). In the target, ``Abs`` and
   ``Max`` continue one side of their kink while a real part keeps its sign (``_operations``).
5. On a ``PoincareBall``, smooth neurons that share a boundary point add up to their common weight times a function of
   one variable. Step 2 bounds the error of interpolating it once for the whole ball (``_profiles``). The interpolant is
   one term in their place, and the errors, times the largest weight, are the first ``remainder``.
6. Each cell keeps this invariant (``_search``): at all its points, ``net - f`` is within ``remainder`` of a Chebyshev
   series plus the terms that are still pending. It holds at first, when all are pending. It survives moving a term into
   the series with the error of step 3, replacing a neuron as in step 4, dropping coefficients into the remainder, and
   halving the cell, which expands the same polynomial again on each half. Large neurons cancel in the series, before
   any absolute value is taken.
7. Add the pending terms' enclosures of step 4 to the constant and the linear coefficients of the series. As
   ``|T_k| <= 1``, the error on the cell is then at most ``sum |c_k| + remainder``. The closed cells always cover the
   cube, so the largest of these is an upper bound.
8. The lower bound is ``|net - f|`` at one point of the closed ball, summed neuron by neuron with no series.
"""

import math
from typing import Any

from flint import arb

from .._arb import Ball, arb_precision
from ._charts import chart_of
from ._charts import require_chart as require_chart
from ._formula import Formula
from ._profiles import read_neurons
from ._search import Report, Search
from ._sigmas import ACTIVATIONS

PROVED_ACTIVATIONS = tuple(ACTIVATIONS)
_BITS = 128
# Past this t, cosh t - sinh t cancels all those bits, and no neuron can be enclosed.
_LONGEST_REACH = _BITS * math.log(2) / 2


def _rounded_up(value: Ball) -> float:
    """A float that is not below any point of the ball."""
    rounded = float(value.upper())
    while math.isfinite(rounded) and not arb(rounded) >= value:
        rounded = math.nextafter(rounded, math.inf)
    return rounded


def enclose_error(
    space: Any, activation: str, neurons: Any, weighted: bool, target: Any, radius: float, center: Any, report: Report
) -> tuple[float, float, bool]:
    """The lower and the upper bound, and whether the search brought them as close as it aims to."""
    with arb_precision(_BITS):
        chart = chart_of(space, radius, center)
        terms = read_neurons(chart, activation, neurons, weighted)
        if terms and chart.reach > _LONGEST_REACH:
            largest = radius * _LONGEST_REACH / float(chart.reach)
            raise ValueError(f"radius must be under {largest:.3g} to enclose a neuron on this space, not {radius}")
        formula = Formula(chart, target)
        formula.check_domain()
        lower, upper, sharp = Search(chart, [*terms, formula], report).run()
        if not upper.is_finite() or not math.isfinite(_rounded_up(upper)):
            raise ValueError("found no bound on the error that a float can hold; the target or a neuron is too large")
        if not lower <= upper:
            raise ArithmeticError(f"the bounds {lower} and {upper} contradict each other, which is a fault in geomnn")
        return max(0.0, -_rounded_up(-lower)), _rounded_up(upper), sharp
