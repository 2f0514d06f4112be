"""The harmonics of SPD(2) and HPD(2). Each is a line times a real hyperbolic space of curvature -1/2.

A flag is fixed by its first row ``(a, b)``, and Hopf's map ``(|a|^2 - |b|^2, 2 a conj(b))`` takes it to the sphere at
the boundary of that hyperbolic space.
"""

import math

import torch
from torch import Tensor

from ._harmonics import Harmonics
from ._sphere_harmonics import SphereHarmonics


class FlagHarmonics(Harmonics):
    """For real flags ``(2, 2)``, or for complex ones ``(2, 2, 2)``."""

    def __init__(self, degree: int, *, is_complex: bool = False) -> None:
        self._is_complex = is_complex
        self._sphere = SphereHarmonics(degree, dim=3 if is_complex else 2, curvature=-0.5)
        self.degrees = self.kinds = self._sphere.degrees
        self.nodes = self._flags(self._sphere.nodes)

    def _flags(self, v: Tensor) -> Tensor:
        """Those that Hopf's map takes to the directions of these vectors."""
        angle = torch.atan2(v[:, 1:].norm(dim=-1), v[:, 0]) / 2
        across = torch.complex(v[:, 1], -v[:, 2]) if self._is_complex else v[:, 1]
        b = angle.sin() * across.sgn().where(across != 0, 1)
        a = angle.cos().to(b.dtype)
        flags = torch.stack([a, b, -b.conj(), a], -1).unflatten(-1, (2, 2))
        return torch.view_as_real(flags) if self._is_complex else flags

    def __call__(self, u: Tensor) -> Tensor:
        a, b = (torch.complex(u[:, 0, :, 0], u[:, 0, :, 1]) if self._is_complex else u[:, 0]).unbind(-1)
        across = 2 * a * b.conj()
        parts = [across.real, across.imag] if self._is_complex else [across]
        v = torch.stack([a.abs() ** 2 - b.abs() ** 2, *parts], -1)
        return self._sphere(torch.nn.functional.normalize(v, dim=-1))

    def expand(self, values: Tensor) -> Tensor:
        return self._sphere.expand(values)

    def kernel(self, height: Tensor, distance: Tensor) -> Tensor:
        """Horospheres lie twice as far apart as their heights."""
        return 2 * self._sphere.kernel(2 * height, distance)

    def towards(self, coordinates: Tensor) -> Tensor:
        """The first row of the flag belongs to the lesser eigenvalue."""
        difference = coordinates[:, :1] - coordinates[:, 1:2]
        return self._flags(-torch.cat([difference, math.sqrt(2) * coordinates[:, 2:]], -1))
