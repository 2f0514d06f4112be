"""The ridgelet transform, by the Fourier-slice formula."""

import math
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis, distinct_rows, join_parts
from .._numerics.quadrature import frequency_rule
from .._util.arguments import Device, finite
from ..harmonic import Function, HelgasonTransform, Table, Target, along_rays, helgason_transform
from ..manifolds import SymmetricSpace
from ._wavelet import GaussianDerivative, require_wavelet

_MOST_FREQUENCIES = 200_000


class RidgeletTransform:
    """``R(a,u,b) = int c[f](x) rho(a . <x,u> - b) exp(varrho . <x,u>) dx``, where ``c[f]`` has transform ``p fhat``.

    It is computed as ``(1/2pi) int p(w a) fhat(w a, u) conj(rho#(w)) exp(i w b) dw``. ``error``, ``converged``,
    ``resolution`` and ``probed`` are those of ``fhat``.
    """

    def __init__(self, fhat: HelgasonTransform, rho: GaussianDerivative) -> None:
        self.fhat, self.rho, self.space = fhat, rho, fhat.space
        self.error, self.converged = fhat.error, fhat.converged
        self.resolution, self.probed = fhat.resolution, fhat.probed

    def __repr__(self) -> str:
        return f"RidgeletTransform({self.space}, {self.rho}, {self.fhat._summary()})"

    def __call__(self, a: Any, u: Any, b: Any) -> Tensor:
        """Values at ``(..., rank)``, ``(..., *boundary_shape)`` and ``(...)``, which broadcast. Real for real ``f``."""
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

    def _slice(self, table: Table, rows: Tensor, a: Tensor, b: Tensor, scale: float, bias: float) -> Tensor:
        """The integral over ``w``, for ``scale / 2 <= |a| <= scale`` and ``|b| <= bias``."""
        spectrum, accuracy, rho = self.fhat._spectrum, self.fhat._accuracy, self.rho
        offset = float(self.space.radial_coordinates(spectrum.support.center).norm())
        phase = bias + rho._extent + scale * (spectrum.extent(accuracy) + offset)
        high = min(rho._band_edge, 2 * spectrum.bandwidth(accuracy) / scale)
        if high * phase / (2 * math.pi) > _MOST_FREQUENCIES:
            raise ValueError(f"b = {float(b.abs().max()):.3g} is too far out for the ridgelet transform to resolve")
        low = 0.1 / max(phase, scale * self.space.length_scale)
        w, weights = frequency_rule(low, high, 6 + math.sqrt(rho.order), phase / (2 * math.pi)).to(a.device)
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
    rho: GaussianDerivative,
    *,
    tol: float | None = None,
    center: Any = None,
    device: Device = None,
    landmarks: Any = None,
    radius: float | None = None,
    verify: bool = True,
) -> RidgeletTransform:
    """The ridgelet transform of ``f`` with the wavelet ``rho``. The options are those of ``helgason_transform``."""
    require_wavelet(rho)
    fhat = helgason_transform(
        space, f, tol=tol, center=center, device=device, landmarks=landmarks, radius=radius, verify=verify
    )
    return RidgeletTransform(fhat, rho)
