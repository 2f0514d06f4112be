"""Functions of a symmetric matrix, through its eigenvalues. ``symmetrize`` and ``Spectrum`` take Hermitian ones too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._adaptive_precision import positive, with_correct_digits
from ._input import MOST_DIGITS, ROUNDING_ALLOWANCE, Array, pivots, read, read_digits, show
from ._precision import mp


def symmetrize(matrix: Array) -> Array:
    return (matrix + matrix.conj().T) / 2


def logarithm(value: Any) -> Any:
    return mp.log(positive(value))


def root(value: Any) -> Any:
    return mp.sqrt(positive(value))


class Spectrum:
    """A symmetric matrix as ``vectors diag(values) vectors^T``, at the working precision."""

    def __init__(self, matrix: Array) -> None:
        values, vectors = mp.eigh(mp.matrix(symmetrize(matrix).tolist()))
        self.values = list(values)
        self.vectors = np.array(vectors.tolist())
        self.adjoint = self.vectors.conj().T

    def apply(self, function: Callable[[Any], Any]) -> Array:
        return (self.vectors * [function(value) for value in self.values]) @ self.adjoint

    def table(self, function: Callable[[Any, Any], Any]) -> Array:
        """The function on each pair of eigenvalues."""
        return np.array([[function(a, b) for b in self.values] for a in self.values])

    def scale(self, matrix: Array, factors: Array) -> Array:
        """Multiply the entries that ``matrix`` has in the basis of eigenvectors."""
        return self.vectors @ (self.adjoint @ matrix @ self.vectors * factors) @ self.adjoint


def definiteness_fault(matrix: Array, repeats: int = 1) -> str | None:
    """Why these fractions are not a positive definite matrix, or the rounding of one.

    The real form of a complex matrix ``repeats`` each pivot twice.
    """
    found = pivots(symmetrize(matrix))
    if found[-1] <= 0:
        place = (len(found) - 1) // repeats + 1
        return f"is not positive definite: pivot {place} of its elimination is {show(found[-1])}"
    if ((matrix - matrix.T) ** 2 > np.outer(matrix.diagonal(), matrix.diagonal()) * ROUNDING_ALLOWANCE**2).any():
        return f"is not {'symmetric' if repeats == 1 else 'Hermitian'}, by more than rounding explains"
    return None


def _matrix_function(function: Callable[[Any], Any], value: Any, digits: int, *, definite: bool) -> Array:
    digits = read_digits(digits, MOST_DIGITS)
    matrix = read(value, "the matrix")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"the matrix must be square, not of shape {matrix.shape}; exact takes no batches")
    if definite and (fault := definiteness_fault(matrix)):
        raise ValueError(f"the matrix {fault}")
    return with_correct_digits(lambda x: symmetrize(Spectrum(x).apply(function)), [matrix], digits)


def logm(x: Any, *, digits: int = 50) -> Array:
    """The symmetric logarithm of a positive definite matrix, at any precision.

    Args:
        x: A symmetric positive definite matrix, of shape ``(n, n)``.
        digits: The correct digits of each entry.

    Returns:
        A NumPy object array of mpf, of shape ``(n, n)``.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.logm([[5, 3], [3, 5]])[0, 1], 30)  # (log 8 - log 2) / 2, from the eigenvalues
        '0.693147180559945309417232121458'
    """
    return _matrix_function(logarithm, x, digits, definite=True)


def expm(s: Any, *, digits: int = 50) -> Array:
    """The exponential of a symmetric matrix, at any precision.

    Args:
        s: Of shape ``(n, n)``. Only its symmetric part is used.
        digits: The correct digits of each entry.

    Returns:
        A NumPy object array of mpf, of shape ``(n, n)``.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.expm([[0, 1], [1, 0]])[0, 0], 30)  # cosh 1
        '1.54308063481524377847790562076'
    """
    return _matrix_function(mp.exp, s, digits, definite=False)


def sqrtm(x: Any, *, digits: int = 50) -> Array:
    """The positive definite square root of a positive definite matrix, at any precision.

    Args:
        x: A symmetric positive definite matrix, of shape ``(n, n)``.
        digits: The correct digits of each entry.

    Returns:
        A NumPy object array of mpf, of shape ``(n, n)``.

    Example:
        >>> gm.exact.sqrtm([[5, 4], [4, 5]]).astype(float).tolist()
        [[2.0, 1.0], [1.0, 2.0]]
    """
    return _matrix_function(root, x, digits, definite=True)
