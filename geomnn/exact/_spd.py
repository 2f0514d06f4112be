"""Symmetric positive definite matrices, under the affine-invariant and the log-Euclidean metric."""

from fractions import Fraction
from typing import Any

import numpy as np

from ._adaptive_precision import positive
from ._arb import Ball, ball
from ._complex_matrices import arb_pivots
from ._input import ROUNDING_ALLOWANCE, Array, pivots, read_count
from ._manifold import Manifold
from ._matrix_functions import Spectrum, definiteness_fault, logarithm, root, symmetrize
from ._mean import Operator, newton_mean, weighted_sum
from ._planes import Plane, SPDPlane
from ._precision import mp
from ._roots import Root
from ._symmetric_space import ChartMaker, Height, SymmetricSpace


class PositiveMatrices(Manifold):
    """The ``n`` by ``n`` matrices, whatever their metric. Points and tangent vectors are symmetrised."""

    def __init__(self, n: int, *, digits: int = 50) -> None:
        self.n = read_count(n, "n")
        super().__init__(self.n * (self.n + 1) // 2, (self.n, self.n), digits)

    def _name(self) -> str:
        return f"{type(self).__name__}({self.n})"

    def _fault(self, x: Array) -> str | None:
        return definiteness_fault(x)

    def _project_point(self, x: Array) -> Array:
        return symmetrize(x)

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return symmetrize(v)

    def _origin(self) -> Array:
        return np.eye(self.n, dtype=object)


class Frame:
    """The isometry ``y -> L^-1 y L^-T`` that takes ``x = L L^T`` to the identity, and its inverse.

    Like the affine-invariant formulas below, it serves Hermitian matrices too.
    """

    def __init__(self, x: Array) -> None:
        self.factor, self.inverse = x * 0, x * 0
        for i, unit in enumerate(np.eye(len(x), dtype=object)):
            column = x[i:, i] - self.factor[i:] @ self.factor[i].conj()
            self.factor[i:, i] = column / root(column[0].real)
            self.inverse[i] = (unit - self.factor[i] @ self.inverse) / self.factor[i, i]

    def to_identity(self, y: Array) -> Array:
        return self.inverse @ y @ self.inverse.conj().T

    def from_identity(self, y: Array) -> Array:
        return symmetrize(self.factor @ y @ self.factor.conj().T)


class SPD(PositiveMatrices, SymmetricSpace):
    """Positive definite matrices with the affine-invariant metric, at any precision. A point has shape ``(n, n)``.

    The metric is ``tr(x^-1 u x^-1 v)``. It is a symmetric space of rank ``n``, and ``varrho`` is ``(2j - n - 1) / 2``
    for ``j = 1, ..., n``. A boundary point ``u`` is an orthogonal matrix; a rounded one stands for the flag of its
    rows. ``<x,u>`` is half the logarithms of the pivots of ``u x u^T``, and the horosphere lies twice this far from
    ``I``.

    Args:
        n: The size of the matrices.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.SPD(2).dist([[1, 0], [0, 1]], [[2, 1], [1, 2]]), 30)  # the eigenvalues are 3 and 1, so log 3
        '1.09861228866810969139524523692'
    """

    _spacing = 2

    @property
    def rank(self) -> int:
        return self.n

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return self.n, self.n

    def congruence(self, g: Any, x: Any) -> Array:
        """``g x g^T``, an isometry for every invertible ``g``."""
        (matrix,) = self._vectors(g=g)
        if pivots(matrix @ matrix.T)[-1] == 0:
            raise ValueError("g is singular, so g x g^T would not be positive definite")
        return self._evaluate(lambda x, g: symmetrize(g @ x @ g.T), self._points(x=x), matrix)

    def _boundary_fault(self, u: Array) -> str | None:
        if abs(u @ u.T - self._origin()).max() > 2 * ROUNDING_ALLOWANCE or pivots(u @ u.T)[-1] == 0:
            return "must be an orthogonal matrix, whose rows are the flag"
        return None

    def _varrho(self) -> Any:
        return [j - (self.n - 1) / 2 for j in range(self.n)]

    def _roots(self) -> list[Root]:
        axes = np.eye(self.n, dtype=object) * mp.one
        return [Root((axes[j] - axes[i]) / 2, 1) for j in range(self.n) for i in range(j)]

    def _radial(self, x: Array) -> Array:
        return np.array([logarithm(value) for value in Spectrum(x).values])

    def _composite_distance(self, x: Array, u: Array) -> Any:
        """Making the rows of ``u`` orthonormal divides by the pivots of ``u u^T``."""
        ratios = Frame(u @ x @ u.conj().T).factor.diagonal() / Frame(u @ u.conj().T).factor.diagonal()
        return [mp.log(ratio.real) for ratio in ratios]

    def _arb_varrho(self) -> list[Ball]:
        return [ball(Fraction(2 * j + 1 - self.n, 2)) for j in range(self.n)]

    def _arb_composite_distance(self, x: Array) -> Height:
        from flint import arb_mat

        matrix = arb_mat(self.n, self.n, [ball(entry) for entry in symmetrize(x).flat])

        def half_log_pivots(u: list[Ball]) -> list[Ball]:
            flag = arb_mat(self.n, self.n, u)
            turned = arb_pivots(flag * matrix * flag.transpose())
            gram = arb_pivots(flag * flag.transpose())
            return [(pivot / norm).log() / 2 for pivot, norm in zip(turned, gram, strict=True)]

        return half_log_pivots

    def _plane(self) -> Plane | None:
        return SPDPlane() if self.n == 2 else None

    def _chart_maker(self) -> ChartMaker | None:
        from ._certificate._charts import Cone

        return Cone if self.n == 2 else None

    def _exp(self, x: Array, v: Array) -> Array:
        frame = Frame(x)
        return frame.from_identity(Spectrum(frame.to_identity(v)).apply(mp.exp))

    def _log(self, x: Array, y: Array) -> Array:
        frame = Frame(x)
        return frame.from_identity(Spectrum(frame.to_identity(y)).apply(logarithm))

    def _dist(self, x: Array, y: Array) -> Any:
        return mp.norm([logarithm(value) for value in Spectrum(Frame(x).to_identity(y)).values])

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        frame = Frame(x)
        return (frame.to_identity(u) * frame.to_identity(v).conj()).sum().real

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        frame = Frame(x)
        halfway = Spectrum(frame.to_identity(y)).apply(root)
        return frame.from_identity(halfway @ frame.to_identity(v) @ halfway)

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return symmetrize(x @ g @ x)

    def _log_and_hessian(self, x: Array, y: Array) -> tuple[Array, Operator]:
        """By Jacobi's equation the Hessian scales by ``t coth t``, for ``t`` half a gap of log eigenvalues."""

        def stiffness(a: Any, b: Any) -> Any:
            return (a + b) / 2 * _log_slope(a, b)

        frame = Frame(x)
        spectrum = Spectrum(frame.to_identity(y))
        factors = spectrum.table(stiffness)
        log = frame.from_identity(spectrum.apply(logarithm))
        return log, lambda v: frame.from_identity(spectrum.scale(frame.to_identity(v), factors))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._log_and_hessian, points, weights)


def _log_slope(a: Any, b: Any) -> Any:
    """``(log a - log b) / (a - b)``. Equal eigenvalues come out a rounding error apart at any precision."""
    low, high = positive(min(a, b)), max(a, b)
    return 1 / low if low == high else mp.log1p((high - low) / low) / (high - low)


class _LogChart:
    """The matrix logarithm at a point, and its derivative there by the formula of Daleckii and Krein."""

    def __init__(self, x: Array) -> None:
        self.spectrum = Spectrum(x)
        self.slopes = self.spectrum.table(_log_slope)
        self.point = self.spectrum.apply(logarithm)

    def push(self, v: Array) -> Array:
        return self.spectrum.scale(v, self.slopes)

    def pull(self, v: Array) -> Array:
        return symmetrize(self.spectrum.scale(v, 1 / self.slopes))


def _exponential(s: Array) -> Array:
    return symmetrize(Spectrum(s).apply(mp.exp))


class SPDLogEuclidean(PositiveMatrices):
    """Positive definite matrices with the log-Euclidean metric, at any precision. A point has shape ``(n, n)``.

    It is the flat metric that makes the matrix logarithm an isometry. A tangent vector is the velocity of a curve of
    matrices, not that of their logarithms.

    Args:
        n: The size of the matrices.
        digits: The correct digits of each result.

    Example:
        >>> mean = gm.exact.SPDLogEuclidean(2).mean([[[1, 0], [0, 1]], [[4, 0], [0, 9]]])
        >>> mean.astype(float).tolist()
        [[2.0, 0.0], [0.0, 3.0]]
    """

    def _exp(self, x: Array, v: Array) -> Array:
        chart = _LogChart(x)
        return _exponential(chart.point + chart.push(v))

    def _log(self, x: Array, y: Array) -> Array:
        chart = _LogChart(x)
        return chart.pull(Spectrum(y).apply(logarithm) - chart.point)

    def _dist(self, x: Array, y: Array) -> Any:
        return mp.norm((Spectrum(y).apply(logarithm) - Spectrum(x).apply(logarithm)).flat)

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        chart = _LogChart(x)
        return (chart.push(u) * chart.push(v)).sum()

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return _LogChart(y).pull(_LogChart(x).push(v))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        chart = _LogChart(x)
        return chart.pull(chart.pull(g))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return _exponential(weighted_sum([Spectrum(x).apply(logarithm) for x in points], weights))
