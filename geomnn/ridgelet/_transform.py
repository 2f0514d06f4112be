"""The ridgelet transform, by the Fourier-slice formula."""

import math
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis, distinct_rows, join_parts
from .._numerics.quadrature import frequency_rule
from .._util.arguments import Device, finite, positive
from ..harmonic import Function, HelgasonTransform, Table, Target, along_rays, helgason_transform
from ..manifolds import SymmetricSpace
from ._norms import norm
from ._wavelet import Wavelet, require_wavelet

_MOST_FREQUENCIES = 200_000
# The default relative tolerances of the two norms. |R| has kinks, so its quadrature converges slowly.
_NORM_TOLERANCES = {1: 1e-3, 2: 1e-10}


class RidgeletTransform:
    """``R(a,u,b) = int c[f](x) rho(a . <x,u> - b) exp(varrho . <x,u>) dx``, where ``c[f]`` has transform ``p fhat``.

    It is computed as ``(1/2pi) int p(w a) fhat(w a, u) conj(rho#(w)) exp(i w b) dw``. ``error``, ``converged``,
    ``resolution``, ``probed`` and ``calls`` are those of ``fhat``.

    Args:
        fhat: The ``HelgasonTransform`` of ``f``.
        rho: The wavelet.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> fhat = gm.helgason_transform(disk, gm.targets.bump(disk, 3), tol=1e-6)
        >>> R = gm.RidgeletTransform(fhat, gm.GaussianDerivative(4, 1.0))
        >>> R(torch.ones(5, 1, 1), [1.0, 0.0], torch.linspace(-3, 3, 7)).shape  # scales by biases
        torch.Size([5, 7])
    """

    def __init__(self, fhat: HelgasonTransform, rho: Wavelet) -> None:
        self.fhat, self.rho, self.space = fhat, rho, fhat.space
        self.error, self.converged = fhat.error, fhat.converged
        self.resolution, self.probed = fhat.resolution, fhat.probed

    @property
    def calls(self) -> int:
        return self.fhat.calls

    def __repr__(self) -> str:
        return f"RidgeletTransform({self.space}, {self.rho}, {self.fhat._summary()})"

    def __call__(self, a: Any, u: Any, b: Any) -> Tensor:
        """Compute ``R(a,u,b)``. The leading axes of the arguments broadcast.

        Args:
            a: Scales, of shape ``(..., rank)``.
            u: Boundary points, of shape ``(..., *boundary_shape)``.
            b: Biases, of shape ``(...)``.

        Returns:
            A tensor of shape ``(...)``, which is real if ``f`` is.
        """
        space, spectrum = self.space, self.fhat._spectrum
        space.check_boundary(u)
        device = spectrum.device
        home = a.device if isinstance(a, Tensor) else device
        a = finite("a", a, (space.rank,), device).detach()
        u = finite("u", u, space.boundary_shape, device).detach()
        b = finite("b", b, (), device).detach()
        batch = torch.broadcast_shapes(a.shape[:-1], u.shape[: -len(space.boundary_shape)], b.shape)
        values = b.new_zeros(1 + spectrum.f.is_complex, batch.numel())
        if batch.numel():
            a, b = a.expand(*batch, -1).reshape(-1, space.rank), b.expand(batch).flatten()
            # Each octave of |a| and of |b| shares one rule in w.
            sizes = torch.stack([a.norm(dim=-1).clamp(min=2.0**-60), b.abs().clamp(min=self.rho._extent)], -1)
            octaves, octave = distinct_rows(sizes.log2().ceil())
            for table, members, rows in spectrum.by_direction(u, batch, self.fhat._accuracy):
                for index in octave[members].unique().tolist():
                    chosen = octave[members] == index
                    some = members[chosen]
                    values[:, some] = self._slice(
                        table, rows[chosen], a[some], b[some], *(2 ** octaves[index]).tolist()
                    )
        return join_parts(values).view(batch).to(home)

    def norm(self, p: int = 2, *, tol: float | None = None) -> float:
        """``(int |R(a,u,b)|^p da du db)^(1/p)``, for ``p`` 1 or 2.

        ``norm(1) / |((sigma,rho))|`` is the sum of the moduli of the coefficients of the continuous network. It sets
        Maurey's bound on the error of a network whose neurons are drawn from ``|R|``. ``norm(2)^2`` is
        ``((rho,rho)) int int |plancherel fhat|^2 du dlam``. The first is infinite unless ``order > rank``, and the
        second unless ``2 order >= rank``.

        Args:
            p: 1 or 2.
            tol: The relative error allowed. The default is 1e-3 for ``p=1`` and 1e-10 for ``p=2``, or what the error
                of the transform leaves. The quadrature is refined until it settles to that, or warns.

        Example:
            >>> disk = gm.PoincareBall(2)
            >>> R = gm.ridgelet_transform(disk, gm.targets.bump(disk, 3), gm.GaussianDerivative(3, 1.0))
            >>> round(R.norm(1), 2), round(R.norm(2), 4)
            (1.46, 0.2068)
        """
        if isinstance(p, bool) or p not in (1, 2):
            raise ValueError(f"p must be 1 or 2, not {p!r}")
        spectrum, accuracy = self.fhat._spectrum, self.fhat._accuracy
        if tol is None:
            tol = max(_NORM_TOLERANCES[p], min(100 * accuracy / (spectrum.support.size or math.inf), 0.1))
        return norm(spectrum, accuracy, self.rho, int(p), positive("tol", tol))

    def _slice(self, table: Table, rows: Tensor, a: Tensor, b: Tensor, scale: float, bias: float) -> Tensor:
        """The integral over ``w``, for ``scale / 2 <= |a| <= scale`` and ``|b| <= bias``."""
        spectrum, accuracy, rho = self.fhat._spectrum, self.fhat._accuracy, self.rho
        offset = float(self.space.radial_coordinates(spectrum.support.center).norm())
        phase = bias + rho._extent + scale * (spectrum.extent(accuracy) + offset)
        high = min(rho._band_edge, 2 * spectrum.bandwidth(accuracy) / scale)
        if high * phase / (2 * math.pi) > _MOST_FREQUENCIES:
            raise ValueError(f"b = {float(b.abs().max()):.3g} is too far out for the ridgelet transform to resolve")
        low = 0.1 / max(phase, scale * self.space.length_scale)
        w, weights = frequency_rule(low, high, rho._per_efold, phase / (2 * math.pi)).to(a.device)
        kernel = weights / math.pi * rho.fourier(w).conj()
        distinct, label = distinct_rows(a)
        values = b.new_empty(1 + spectrum.f.is_complex, len(b))
        for block in blocks(len(distinct), len(w) * (int(rows.max()) + 1), a.device):
            rays = along_rays(spectrum, table, distinct[block], w, spectrum.f.is_complex) * kernel
            inside = ((label >= block.start) & (label < block.stop)).nonzero()[:, 0]
            for part in blocks(len(inside), 4 * len(w), a.device):
                some = inside[part]
                values[:, some] = (rays[:, rows[some], label[some] - block.start] * cis(b[some].outer(w))).sum(-1).real
        return values


def ridgelet_transform(
    space: SymmetricSpace,
    f: Function | Target,
    rho: Wavelet,
    *,
    tol: float | None = None,
    center: Any = None,
    device: Device = None,
    landmarks: Any = None,
    radius: float | None = None,
    verify: bool = True,
) -> RidgeletTransform:
    """The ridgelet transform of a smooth decaying function.

    It is ``R(a,u,b) = (1/2pi) int p(w a) fhat(w a, u) conj(rho#(w)) exp(i w b) dw``, where ``fhat`` is the
    Helgason-Fourier transform of ``f`` and ``p`` the space's ``plancherel`` density. With ``R`` as its coefficients,
    the continuous network of ``synthesize`` equals ``pairing(sigma, rho, rank)`` times ``f``.

    Args:
        space: A symmetric space of noncompact type, a flat one, or a product of them.
        f: Maps float64 points ``(n, *point_shape)`` to ``n`` values, real or complex. A ``Target`` may carry its
            transform.
        rho: The wavelet.
        tol, center, device, landmarks, radius, verify: Those of ``helgason_transform``.

    Returns:
        A ``RidgeletTransform``.

    Example:
        >>> line, rho = gm.Euclidean(1), gm.GaussianDerivative(2, 1.0)
        >>> R = gm.ridgelet_transform(line, lambda x: torch.exp(-x[:, 0] ** 2 / 2), rho, tol=1e-8)
        >>> R([1.0], [1.0], 0.0) / line.plancherel(torch.ones(1))  # int f(x) rho(x) dx = -2^(-3/2)
        tensor(-0.3536, dtype=torch.float64)
    """
    require_wavelet(rho)
    fhat = helgason_transform(
        space, f, tol=tol, center=center, device=device, landmarks=landmarks, radius=radius, verify=verify
    )
    return RidgeletTransform(fhat, rho)
