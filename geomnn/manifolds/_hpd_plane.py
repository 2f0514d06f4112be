"""Closed forms on HPD(2), which is a line (the determinant) times a hyperbolic three-space of curvature -1/2."""

import torch
from torch import Tensor

from .._numerics.complex_matrices import as_pairs
from .._numerics.smooth import asinh_ratio
from . import _horospherical_coordinates as hyperbolic

# A basis of the Hermitian matrices: the two diagonal entries, and the real and imaginary part of the one below.
_BASIS = (((1, 0), (0, 0)), ((0, 0), (0, 1)), ((0, 1), (1, 0)), ((0, -1j), (1j, 0)))


def _cholesky(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The entry 11 of the lower Cholesky factor, the real and imaginary part of 21, and 22."""
    first = x[..., 0, 0, 0].sqrt()
    real = (x[..., 1, 0, 0] + x[..., 0, 1, 0]) / (2 * first)
    imag = (x[..., 1, 0, 1] - x[..., 0, 1, 1]) / (2 * first)
    return first, real, imag, (x[..., 1, 1, 0] - real**2 - imag**2).sqrt()


def split(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """``m`` and ``h^2``, where the eigenvalues of ``x^-1 y`` are ``exp(m +- h)``; then ``d^2 = 2 m^2 + 2 h^2``."""
    x11, x_real, x_imag, x22 = _cholesky(x)
    y11, y_real, y_imag, y22 = _cholesky(y)
    first, last = y11 / x11, y22 / x22
    below = ((y_real - x_real * first) / x22) ** 2 + ((y_imag - x_imag * first) / x22) ** 2
    q = ((first - last) ** 2 + below) / (4 * first * last)
    return (first * last).log(), 4 * q * asinh_ratio(q) ** 2


def composite_distance(x: Tensor, u: Tensor) -> Tensor:
    """The first pivot is the squared norm of the first row of ``u L``, and the pivots multiply to the determinant."""
    x11, real, imag, x22 = _cholesky(x)
    a, b, c, d = u[..., 0, :, :].flatten(-2).unbind(-1)
    along = torch.addcmul(a * x11, c, real).addcmul(d, imag, value=-1)
    turned = torch.addcmul(b * x11, c, imag).addcmul(d, real)
    first = torch.addcmul(along**2, turned, turned).addcmul(c**2 + d**2, x22**2).log() / 2
    return torch.stack([first, (x11 * x22).log() - first]).movedim(0, -1)


def radial_coordinates(x: Tensor) -> Tensor:
    mean, square = split(torch.eye(2).to(x)[..., None] * x.new_tensor([1.0, 0.0]), x)
    return torch.stack([mean - square.sqrt(), mean + square.sqrt()], -1) / 2


def chart(frames: Tensor, height: Tensor, offset: Tensor) -> Tensor:
    """``G T T^* G^*`` for each complex frame ``G``. ``T`` is as on SPD(2), with a complex entry below the diagonal."""
    first, last = height.exp().split(1, -1)
    below = hyperbolic.arc_length(offset) * (first * last).sqrt()
    upright = torch.cat([first**2, below.square().sum(-1, keepdim=True) + last**2, first * below], -1)
    images = frames @ frames.new_tensor(_BASIS)[:, None] @ frames.mH
    return torch.tensordot(upright, as_pairs((images + images.mH) / 2), dims=1)
