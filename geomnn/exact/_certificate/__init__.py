"""Proved bounds on ``sup |net - f|`` over a closed geodesic ball of the disk or of SPD(2).

Every number below is an Arb ball that holds the true value. Floats enter as exact inputs, or to choose a degree, an
ellipse or a cut; a poor choice costs time or sharpness, never truth.

1. A chart maps the unit square or cube onto the ball (``_charts``). There ``net - f`` is a sum of terms: one for each
   neuron (``_neurons``), and one for the target (``_formula``).
2. Take a cell, a box in the cube. Let one coordinate range over a Bernstein ellipse of parameter ``rho`` about its side
   while the others stay in theirs. A finite ``majorant`` proves that a term is holomorphic there, and at most ``M``.
   Its Chebyshev coefficients along that axis are then at most ``2 M rho^-k``. On ``n`` Chebyshev nodes a later ``T_k``
   equals an earlier one up to sign, or vanishes, so interpolation errs by at most ``4 M rho^(1-n) / (rho - 1)``.
3. With ``I_j`` for interpolation along axis ``j``, ``1 - I_0 I_1 I_2 = (1 - I_0) + I_0 (1 - I_1) + I_0 I_1 (1 - I_2)``.
   The norm of ``I_j`` is at most ``1 + (2/pi) log n``, which is under 4 for ``n <= 100``. So the errors of step 2,
   weighted by ``4^j``, add up to a bound on the whole cell (``_chebyshev``).
4. Each cell keeps this invariant (``_search``): at all its points, ``net - f`` is within ``remainder`` of a Chebyshev
   series plus the terms that are still pending. It holds at first, when all are pending. It survives moving a term into
   the series with the error of step 3, dropping coefficients into the remainder, and halving the cell, which expands
   the same polynomial again on each half. Large neurons cancel in the series, before any absolute value is taken.
5. As ``|T_k| <= 1``, the error on a cell is at most ``|c_0 + range of the pending terms| + sum |c_k| + remainder``.
   The cells always cover the cube, so the largest of these is an upper bound.
6. The lower bound is ``|net - f|`` at one point of the closed ball, summed term by term with no series.
"""

import math
from typing import Any

from flint import arb

from .._arb import Ball, arb_precision
from ._charts import chart_of
from ._charts import require_chart as require_chart
from ._formula import Formula
from ._neurons import read_neurons
from ._search import Report, Search

_BITS = 128


def _rounded_up(value: Ball) -> float:
    """A float that is not below any point of the ball."""
    rounded = float(value.upper())
    while math.isfinite(rounded) and not arb(rounded) >= value:
        rounded = math.nextafter(rounded, math.inf)
    return rounded


def enclose_error(
    space: Any, activation: str, neurons: Any, target: Any, radius: float, center: Any, report: Report
) -> tuple[float, float, bool]:
    """The lower and the upper bound, and whether the search brought them as close as it aims to."""
    with arb_precision(_BITS):
        chart = chart_of(space, radius, center)
        terms = read_neurons(chart, activation, neurons)
        formula = Formula(chart, target)
        formula.check_domain()
        lower, upper, sharp = Search(chart, [*terms, formula], report).run()
        if not upper.is_finite() or not math.isfinite(_rounded_up(upper)):
            raise ValueError("found no bound on the error that a float can hold; the target or a neuron is too large")
        if not lower <= upper:
            raise ArithmeticError(f"the bounds {lower} and {upper} contradict each other, which is a fault in geomnn")
        return max(0.0, -_rounded_up(-lower)), _rounded_up(upper), sharp
