"""Siegel's upper half space, as the symplectic matrices among the positive definite ones of twice the size.

The point ``X + iY`` is the matrix ``[[Y + X Y^-1 X, X Y^-1], [Y^-1 X, Y^-1]]``. These form a totally geodesic part of
``SPD(2n)``, so its geodesics, parallel transport and Jacobi fields are theirs. Its metric is twice theirs.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from ._arb import Ball, ball
from ._complex_matrices import arb_matrix, arb_pivots, as_complex, unitary_fault
from ._input import ROUNDING_ALLOWANCE, Array, read_count
from ._matrix_functions import definiteness_fault, symmetrize
from ._mean import Operator, newton_mean
from ._precision import mp
from ._roots import Root
from ._spd import SPD, Frame
from ._symmetric_space import Height, SymmetricSpace


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix."""
    root = Frame(matrix).inverse
    return root.T @ root


def _pairs(real: Array, imag: Array) -> Array:
    return np.stack([symmetrize(real), symmetrize(imag)], -1)


class _Embedding:
    """A point's symplectic ``matrix``, with the derivative of that map and its inverse."""

    def __init__(self, z: Array) -> None:
        self.n = len(z)
        self.real, self.imag = z[..., 0], z[..., 1]
        self.inverse = _inverse(self.imag)
        self.ratio = self.real @ self.inverse
        self.matrix = np.block([[self.imag + self.ratio @ self.real, self.ratio], [self.ratio.T, self.inverse]])

    def push(self, v: Array) -> Array:
        inverse = -self.inverse @ v[..., 1] @ self.inverse
        ratio = v[..., 0] @ self.inverse + self.real @ inverse
        return np.block([[v[..., 1] + ratio @ self.real + self.ratio @ v[..., 0], ratio], [ratio.T, inverse]])

    def pull(self, change: Array) -> Array:
        ratio, inverse = change[: self.n, self.n :], change[self.n :, self.n :]
        return _pairs((ratio - self.real @ inverse) @ self.imag, -self.imag @ inverse @ self.imag)


class Siegel(SymmetricSpace):
    """Siegel's upper half space, at any precision: the symmetric matrices ``Z = X + iY`` with ``Y`` positive definite.

    A point has shape ``(n, n, 2)``, with ``X`` and ``Y`` on the last axis. The metric is
    ``tr(Y^-1 dX Y^-1 dX + Y^-1 dY Y^-1 dY)``, and ``varrho`` is ``j / 2`` for ``j = 1, ..., n``. For a unitary
    ``u = A + iB``, ``<Z,u>`` is the logarithms of the pivots of the imaginary part of ``(A Z + B)(A - B Z)^-1``. A
    rounded ``u`` stands for the result of Gram-Schmidt on its rows, from the last one up.

    Args:
        n: The size of the matrices.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.Siegel(1).dist([[[0, 1]]], [[[0, 2]]]), 30)  # from i to 2i in the half-plane: log 2
        '0.693147180559945309417232121458'
    """

    def __init__(self, n: int, *, digits: int = 50) -> None:
        self.n = read_count(n, "n")
        super().__init__(self.n * (self.n + 1), (self.n, self.n, 2), digits)
        self._doubled = SPD(2 * self.n)

    def _name(self) -> str:
        return f"Siegel({self.n})"

    @property
    def rank(self) -> int:
        return self.n

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return self.point_shape

    def _fault(self, x: Array) -> str | None:
        if fault := definiteness_fault(x[..., 1]):
            return f"has an imaginary part that {fault}"
        sizes = abs(x).max((1, 2))
        if ((x[..., 0] - x[..., 0].T) ** 2 > np.outer(sizes, sizes) * ROUNDING_ALLOWANCE**2).any():
            return "is not symmetric, by more than rounding explains"
        return None

    def _boundary_fault(self, u: Array) -> str | None:
        return unitary_fault(u)

    def _project_point(self, x: Array) -> Array:
        return _pairs(x[..., 0], x[..., 1])

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return self._project_point(v)

    def _origin(self) -> Array:
        return np.eye(self.n, dtype=object)[..., None] * [0, 1]

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        inverse = _inverse(x[..., 1])
        return sum(np.trace(inverse @ u[..., part] @ inverse @ v[..., part]) for part in (0, 1))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return _pairs(*(x[..., 1] @ g[..., part] @ x[..., 1] for part in (0, 1)))

    def _exp(self, x: Array, v: Array) -> Array:
        start = _Embedding(x)
        end = self._doubled._exp(start.matrix, start.push(v))
        imag = _inverse(end[self.n :, self.n :])
        return _pairs(end[: self.n, self.n :] @ imag, imag)

    def _log(self, x: Array, y: Array) -> Array:
        start = _Embedding(x)
        return start.pull(self._doubled._log(start.matrix, _Embedding(y).matrix))

    def _dist(self, x: Array, y: Array) -> Any:
        return self._doubled._dist(_Embedding(x).matrix, _Embedding(y).matrix) / mp.sqrt(2)

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        start, end = _Embedding(x), _Embedding(y)
        return end.pull(self._doubled._transport(start.matrix, end.matrix, start.push(v)))

    def _log_and_hessian(self, x: Array, y: Array) -> tuple[Array, Operator]:
        start = _Embedding(x)
        log, hessian = self._doubled._log_and_hessian(start.matrix, _Embedding(y).matrix)
        return start.pull(log), lambda v: start.pull(hessian(start.push(v)))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._log_and_hessian, points, weights)

    def _varrho(self) -> Any:
        return [mp.mpf(j + 1) / 2 for j in range(self.n)]

    def _roots(self) -> list[Root]:
        axes = np.eye(self.n, dtype=object) * mp.one
        pairs = [(axes[j] + axes[i] * sign) / 2 for j in range(self.n) for i in range(j) for sign in (1, -1)]
        return [Root(vector, 1) for vector in [*axes, *pairs]]

    def _composite_distance(self, x: Array, u: Array) -> Any:
        """The imaginary part is the inverse of the lower block of the rotated matrix."""
        reversed_rows = as_complex(u)[::-1]
        rows = (Frame(reversed_rows @ reversed_rows.conj().T).inverse @ reversed_rows)[::-1]
        lower = np.array([[-entry.imag for entry in row] + [entry.real for entry in row] for row in rows])
        imag = _inverse(lower @ _Embedding(x).matrix @ lower.T)
        return [2 * mp.log(entry) for entry in Frame(imag).factor.diagonal()]

    def _arb_varrho(self) -> list[Ball]:
        return [ball(Fraction(j + 1, 2)) for j in range(self.n)]

    def _arb_composite_distance(self, x: Array) -> Height:
        from flint import acb_mat

        z = arb_matrix([ball(entry) for entry in self._project_point(x).flat], self.n)

        def log_pivots(u: list[Ball]) -> list[Ball]:
            rows = [acb_mat([row]) for row in arb_matrix(u, self.n).tolist()]
            for index in reversed(range(self.n)):
                for done in rows[index + 1 :]:
                    rows[index] -= rows[index] * done.conjugate().transpose() * done
                rows[index] /= (rows[index] * rows[index].conjugate().transpose())[0, 0].real.sqrt()
            unitary = acb_mat([row.tolist()[0] for row in rows])
            a, b = acb_mat(unitary.real), acb_mat(unitary.imag)
            moved = (a - b * z).transpose().solve((a * z + b).transpose(), nonstop=True)
            return [pivot.log() for pivot in arb_pivots(moved.imag)]

        return log_pivots
