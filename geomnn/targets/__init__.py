"""Functions whose Helgason-Fourier transform is known in closed form."""

from ._hyperbolic import bump, sech
from ._siegel import berezin
from ._spd import wishart
from ._translate import heat_kernel, product

__all__ = ["berezin", "bump", "heat_kernel", "product", "sech", "wishart"]
