"""Functions whose Helgason-Fourier transform is known in closed form."""

from ._hyperbolic import bump, sech
from ._spd import wishart
from ._translate import heat_kernel

__all__ = ["bump", "heat_kernel", "sech", "wishart"]
