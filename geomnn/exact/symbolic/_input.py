"""Input as exact SymPy objects."""

from typing import Any

import sympy
from sympy import Matrix


def without_floats(value: Any) -> Any:
    """Each float becomes the fraction that it is, so that later algebra rounds nothing."""
    return value.xreplace({number: sympy.Rational(number) for number in value.atoms(sympy.Float)})


def read(value: Any, name: str, shape: tuple[int, ...]) -> Matrix:
    """A matrix of this shape; a vector is a column."""
    matrix = Matrix(value.tolist() if hasattr(value, "tolist") else value)
    if matrix.shape != (*shape, 1)[:2]:
        raise ValueError(f"{name} must have shape {shape}, not {matrix.shape}")
    return without_floats(matrix)
