"""The geometry in SymPy, with symbolic points and curvature, and the calculus of any metric in a chart."""

from ._metric import Metric
from ._product import Product
from ._space_forms import Euclidean, Hyperboloid, PoincareBall, Sphere
from ._spd import SPD, SPDLogEuclidean

__all__ = ["SPD", "Euclidean", "Hyperboloid", "Metric", "PoincareBall", "Product", "SPDLogEuclidean", "Sphere"]
