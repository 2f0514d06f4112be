"""Networks on manifolds."""

from ._quadrature import QuadratureNetwork

__all__ = ["QuadratureNetwork"]
