"""The harmonic data that real and complex positive definite matrices share, under the metric ``tr(x^-1 u x^-1 v)``."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .._util.arguments import Device
from . import _horospherical_coordinates as hyperbolic
from . import _spd_plane as plane
from ._densities import Terms
from ._flag_harmonics import FlagHarmonics
from ._roots import RootSystem, constant_terms, remembered
from ._symmetric_space import Section, SymmetricSpace, _Default

# At this condition number the smallest eigenvalue keeps about three digits in float64.
_LARGEST_CONDITION = 1e13
BLACK_BOXES = "transforms of a function without a known one (see geomnn.Target)"


class AffineInvariant(SymmetricSpace):
    """``<x,u>`` is half the log pivots of a matrix of size ``n``. Each root has the real dimension of an entry.

    Normal coordinates list the diagonal first, and then the real parts of the entries below it.
    """

    horosphere_spacing = 2.0
    harmonics = _Default(lambda space: space._harmonics())
    n: int
    _multiplicity: int

    @abstractmethod
    def _inverse(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def _log_determinant(self, x: Tensor) -> Tensor: ...

    @property
    def roots(self) -> RootSystem:  # type: ignore[override]
        """The roots ``(e_j - e_i) / 2`` for ``i < j``, of multiplicity 1 for real matrices and 2 for complex ones.

        Their coordinates are the logarithms of the eigenvalues, which are twice ``<x,u>``.
        """
        return remembered(_roots, self.n, self._multiplicity)

    def _harmonics(self) -> Callable[[int], FlagHarmonics] | None:
        return functools.partial(FlagHarmonics, is_complex=self._multiplicity == 2) if self.n == 2 else None

    def _terms(self) -> Terms:
        return constant_terms(_roots, self.n, self._multiplicity)

    @property
    def length_scale(self) -> float:
        return math.sqrt(2)

    def _make_varrho(self, device: Device) -> Tensor:
        """``(2j - n - 1) / 2`` on SPD, and twice that on HPD.

        The vector that Sonoda et al. print belongs to the logs of the leading minors.
        """
        return self._multiplicity * (torch.arange(self.n, dtype=torch.float64, device=device) - (self.n - 1) / 2)

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        return self.centered_chart(self.origin(device=u.device), height, offset, u)

    def horospherical_density(self, offset: Tensor) -> Tensor:
        return 2 ** ((self.dim + self.n) / 2) * hyperbolic.arc_length_jacobian(offset)

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        if self.n == 1:
            return height
        self._require_rank_two()
        return plane.radial_from_horospherical(height, offset)

    def resolvable_radius(self, center: Tensor) -> float:
        radial = self.radial_coordinates(center)
        return (math.log(_LARGEST_CONDITION) - 2 * float(radial[-1] - radial[0])) / math.sqrt(2)

    @property
    def _family(self) -> str:
        return "SPD" if self._multiplicity == 1 else "HPD"

    def _require_rank_two(self) -> None:
        if self.n != 2:
            raise NotImplementedError(
                f"{BLACK_BOXES} are available on {self._family}(2), not on {self._family}({self.n})"
            )

    def section(self, center: Tensor, plane: Tensor) -> Section:
        """Compute the ``Section`` through ``center`` that the plots show, at the normal coordinates ``plane``.

        It is the surface of constant determinant on which the real part of the leading two-by-two block varies.
        """
        if self.n == 1:
            raise ValueError(f"{self._family}(1) holds no surface to draw")
        coordinates = plane.new_zeros(*plane.shape[:-1], self.dim)
        coordinates[..., 0] = plane[..., 0] / math.sqrt(2)
        coordinates[..., 1] = -coordinates[..., 0]
        coordinates[..., self.n] = plane[..., 1]
        return Section(self.normal_point(center, coordinates), plane, ("stretch", "shear"))

    def section_position(self, center: Tensor, x: Tensor) -> Tensor:
        coordinates = self._frame_coordinates(
            self.log(self.origin(device=x.device), self.translate(center, x, inverse=True))
        )
        return torch.stack([(coordinates[..., 0] - coordinates[..., 1]) / math.sqrt(2), coordinates[..., self.n]], -1)


def _roots(n: int, multiplicity: int) -> RootSystem:
    later, earlier = np.tril_indices(n, -1)
    axes = np.eye(n)
    return RootSystem((axes[later] - axes[earlier]) / 2, np.full(len(later), multiplicity))
