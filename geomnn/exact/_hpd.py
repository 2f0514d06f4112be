"""Hermitian positive definite matrices, by the formulas of ``SPD`` in complex numbers."""

from typing import Any

import numpy as np

from ._arb import Ball, ball
from ._complex_matrices import arb_matrix, arb_pivots, as_complex, as_pairs, real_form, unitary_fault
from ._input import Array, pivots, read_count
from ._matrix_functions import definiteness_fault, symmetrize
from ._mean import Operator, newton_mean
from ._precision import mp
from ._roots import Root
from ._spd import SPD
from ._symmetric_space import Height, SymmetricSpace


class HPD(SymmetricSpace):
    """Hermitian positive definite matrices with the metric ``tr(x^-1 u x^-1 v)``, at any precision.

    A point has shape ``(n, n, 2)``, with the real and imaginary parts on the last axis. ``varrho`` is ``2j - n - 1``
    for ``j = 1, ..., n``. A boundary point ``u`` is a unitary matrix; a rounded one stands for the flag of its rows.
    ``<x,u>`` is half the logarithms of the pivots of ``u x u^*``.

    Args:
        n: The size of the matrices.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> space, x = gm.exact.HPD(2), torch.view_as_real(torch.tensor([[2, 1j], [-1j, 2]]))
        >>> nstr(space.dist(space.origin(), x), 30)  # the eigenvalues are 3 and 1, so log 3
        '1.09861228866810969139524523692'
    """

    _spacing = 2

    def __init__(self, n: int, *, digits: int = 50) -> None:
        self.n = read_count(n, "n")
        super().__init__(self.n**2, (self.n, self.n, 2), digits)
        self._formulas = SPD(self.n)

    def _name(self) -> str:
        return f"HPD({self.n})"

    @property
    def rank(self) -> int:
        return self.n

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return self.point_shape

    def congruence(self, g: Any, x: Any) -> Array:
        """``g x g^*``, an isometry for every invertible ``g``."""

        def formula(x: Array, g: Array) -> Array:
            return as_pairs(symmetrize(as_complex(g) @ as_complex(x) @ as_complex(g).conj().T))

        (matrix,) = self._vectors(g=g)
        if pivots(real_form(matrix) @ real_form(matrix).T)[-1] == 0:
            raise ValueError("g is singular, so g x g^* would not be positive definite")
        return self._evaluate(formula, self._points(x=x), matrix)

    def _fault(self, x: Array) -> str | None:
        return definiteness_fault(real_form(x), repeats=2)

    def _boundary_fault(self, u: Array) -> str | None:
        return unitary_fault(u)

    def _project_point(self, x: Array) -> Array:
        return as_pairs(symmetrize(as_complex(x)))

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return self._project_point(v)

    def _origin(self) -> Array:
        return as_pairs(np.eye(self.n, dtype=object))

    def _exp(self, x: Array, v: Array) -> Array:
        return as_pairs(self._formulas._exp(as_complex(x), as_complex(v)))

    def _log(self, x: Array, y: Array) -> Array:
        return as_pairs(self._formulas._log(as_complex(x), as_complex(y)))

    def _dist(self, x: Array, y: Array) -> Any:
        return self._formulas._dist(as_complex(x), as_complex(y))

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        return self._formulas._inner(*map(as_complex, (x, u, v)))

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return as_pairs(self._formulas._transport(*map(as_complex, (x, y, v))))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return as_pairs(self._formulas._riemannian_gradient(as_complex(x), as_complex(g)))

    def _log_and_hessian(self, x: Array, y: Array) -> tuple[Array, Operator]:
        log, hessian = self._formulas._log_and_hessian(as_complex(x), as_complex(y))
        return as_pairs(log), lambda v: as_pairs(hessian(as_complex(v)))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._log_and_hessian, points, weights)

    def _varrho(self) -> Any:
        return [mp.mpf(2 * j + 1 - self.n) for j in range(self.n)]

    def _roots(self) -> list[Root]:
        return [root._replace(multiplicity=2) for root in self._formulas._roots()]

    def _radial(self, x: Array) -> Array:
        return self._formulas._radial(as_complex(x))

    def _composite_distance(self, x: Array, u: Array) -> Any:
        return self._formulas._composite_distance(as_complex(x), as_complex(u))

    def _arb_varrho(self) -> list[Ball]:
        return [ball(2 * j + 1 - self.n) for j in range(self.n)]

    def _arb_composite_distance(self, x: Array) -> Height:
        given = arb_matrix([ball(entry) for entry in x.flat], self.n)
        matrix = (given + given.conjugate().transpose()) / 2

        def half_log_pivots(u: list[Ball]) -> list[Ball]:
            flag = arb_matrix(u, self.n)
            adjoint = flag.conjugate().transpose()
            pairs = zip(arb_pivots(flag * matrix * adjoint), arb_pivots(flag * adjoint), strict=True)
            return [(pivot / norm).log() / 2 for pivot, norm in pairs]

        return half_log_pivots
