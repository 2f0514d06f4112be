"""The Riemannian maps of Siegel's upper half space, whose points ``Z = X + iY`` are stored as pairs ``(n, n, 2)``.

With ``Y = L L^T``, the isometry ``W -> X + L W L^T`` takes ``iI`` to ``Z``. It is the symplectic matrix
``g = [[L, X L^-T], [0, L^-T]]``, and ``Z -> g g^T`` embeds the space in ``SPD(2n)``. A velocity ``A + iB`` at ``iI``
becomes the *generator* ``[[B, A], [A, -B]]``. Its eigenvalues are ``+-d_j``, and the speed is the norm of ``d``.

The matrix ``g g^T`` squares the condition number, so it is never formed. Values come from the chord ``Z_2 - Z_1`` and
from triangular factors. Derivatives come from ``SPD(2n)``, in fixed frames in which every matrix is diagonal.
"""

import math

import torch
from torch import Tensor

from .._numerics.complex_matrices import parts, working_form
from .._numerics.eigen import gram_eigen, refine, symmetric_eigen
from .._numerics.elementary import variation
from .._numerics.fused import Kernel, is_differentiated
from .._numerics.matrices import (
    cholesky,
    compose,
    congruence,
    diagonal,
    identity,
    matmul,
    qr,
    solve,
    symmetrize,
    symmetrize64,
    whiten,
)
from .._numerics.smooth import asinh_ratio
from .._util.arguments import common_dtype
from ._cone import round_to_cone
from ._manifold import HEADROOM
from ._matrix_functions import as_diagonal, motion, spectral

Parts = tuple[Tensor, ...]
# The longest step along one axis, for which products of two exponentials stay within float64.
_LONGEST = 300.0


def split(z: Tensor) -> Parts:
    """The symmetric real and imaginary parts, in float64."""
    return tuple(map(symmetrize64, z.unbind(-1)))


def join(pair: Parts, dtype: torch.dtype) -> Tensor:
    """The inverse of ``split``."""
    return torch.stack(torch.broadcast_tensors(*map(symmetrize, pair)), -1).to(dtype).contiguous()


def moved(factor: Tensor, pair: Parts) -> Parts:
    """``factor V factor^T``."""
    return tuple(congruence(factor, part) for part in pair)


def whitened(factor: Tensor, pair: Parts) -> Parts:
    """``factor^-1 V factor^-T``."""
    return tuple(whiten(factor, part) for part in pair)


def inverse(factor: Tensor) -> Tensor:
    """Of a lower triangular matrix."""
    return solve(factor, identity(factor))


def _blocks(*entries: Tensor) -> Tensor:
    """A two-by-two block matrix, given row by row."""
    a, b, c, d = torch.broadcast_tensors(*entries)
    return torch.cat([torch.cat([a, b], -1), torch.cat([c, d], -1)], -2)


def _generator(real: Tensor, imag: Tensor) -> Tensor:
    return symmetrize(_blocks(imag, real, real, -imag))


def _velocity(generator: Tensor) -> Parts:
    """The inverse of ``_generator``."""
    (a, b), (c, d) = (rows.chunk(2, -1) for rows in generator.chunk(2, -2))
    return (b + c) / 2, (a - d) / 2


class Geodesic:
    """The geodesic between two points, as constants. Velocities are those at ``iI``, before ``L`` moves them.

    The singular values of ``Q = L_1^-1 (Z_2 - Z_1) L_2^-T / 2i`` are ``s_j = sinh(d_j / 2)``. With ``M = L_1^-1 L_2``,
    those of ``P = Q + M^-T`` are ``cosh(d_j / 2)``, with the same right singular vectors ``R``.
    """

    def __init__(self, x: Tensor, y: Tensor, *, vectors: bool = True) -> None:
        (x_real, x_imag), (y_real, y_imag) = split(x.detach()), split(y.detach())
        self.first = cholesky(x_imag)
        self.second = cholesky(y_imag)
        real, imag = (solve(self.second, solve(self.first, d / 2).mT).mT for d in (y_imag - x_imag, x_real - y_real))
        self.chord = working_form(real, imag)
        self.squares, self.right = gram_eigen(self.chord.mH, vectors=vectors)
        self.ratios = asinh_ratio(self.squares)

    def sqdist(self) -> Tensor:
        # The real form repeats each singular value.
        repeats = self.squares.shape[-1] // self.first.shape[-1]
        return (self.squares * self.ratios**2).sum(-1) * (4 / repeats)

    def velocities(self, *, both: bool) -> list[Parts]:
        """The velocity from the first point to the second, and with ``both`` that from the second to the first.

        The first is ``i Q R w R^* P^*`` for ``w = d / (sinh(d/2) cosh(d/2))``. Its term ``Q R w R^* Q^*`` has an
        imaginary symmetric part of zero. Leaving that out keeps the small real part of a steep geodesic accurate.
        """
        weights = 2 * self.ratios * (1 + self.squares).rsqrt()
        left = matmul(self.chord, self.right)
        mixed = parts(matmul(left * weights[..., None, :], self.right.mH))
        real, imag = (matmul(part, solve(self.second, self.first)) for part in mixed)
        found = [(-imag, real + parts(compose(left, weights))[0])]
        if both:
            real, imag = (matmul(part.mT, solve(self.first, self.second)) for part in mixed)
            found.append((imag, parts(compose(self.right, weights * self.squares))[0] - real))
        return list(found)

    def rotation(self) -> Tensor:
        """The unitary polar factor of ``P``, as an orthogonal matrix ``k``. Transport takes ``T`` to ``k^T T k``."""
        shift = solve(self.second, self.first).mT
        left = matmul(self.chord + working_form(shift, torch.zeros_like(shift)), self.right)
        real, imag = parts(matmul(left * (1 + self.squares).rsqrt()[..., None, :], self.right.mH))
        return _blocks(real, -imag, imag, real)


class _Pencil:
    """``g_1^-1 g_2 = K_1 exp(diag(values) / 2) K_2^T`` with orthogonal ``K``, and derivatives of any order.

    Each ``g`` is its constant value times a symplectic matrix ``h`` that equals the identity, and has its derivatives.
    """

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.geodesic = geodesic = Geodesic(x, y)
        (self.velocity,) = geodesic.velocities(both=False)
        self.values, self.start = symmetric_eigen(_generator(*self.velocity))
        self.end = geodesic.rotation().mT @ self.start
        self.first, self.h1, h1_inverse = self._near_identity(x, geodesic.first, self.start)
        self.second, h2, self.h2_inverse = self._near_identity(y, geodesic.second, self.end)
        self.halves = (self.values / 2).exp()[..., None, :]
        quotient = (h1_inverse * self.halves) @ h2
        self.square = quotient @ quotient.mT

    @staticmethod
    def _near_identity(z: Tensor, factor: Tensor, frame: Tensor) -> Parts:
        """``L`` with its derivatives, and ``h`` and its inverse in the ``frame``."""
        real, imag = whitened(factor, tuple(map(variation, split(z))))
        root = cholesky(identity(imag) + imag)
        back, zero = inverse(root), torch.zeros_like(root)
        pair = _blocks(root, real @ back.mT, zero, back.mT), _blocks(back, -back @ real, zero, root.mT)
        return matmul(factor, root), *(identity(frame) + motion(frame, h) for h in pair)

    def function(self, name: str) -> Tensor:
        return spectral(name, as_diagonal(self.values.exp())[0], self.square)


def _sqdist_formula(x: Tensor, y: Tensor) -> Tensor:
    pencil = _Pencil(x, y)
    logarithm = torch.diag_embed(pencil.values) + variation(pencil.function("log"))
    return pencil.geodesic.sqdist() + variation(logarithm.square().sum((-2, -1))) / 2


def _sqdist_forward(x: Tensor, y: Tensor) -> tuple[Tensor, Parts]:
    geodesic = Geodesic(x, y)
    there, back = geodesic.velocities(both=True)
    return geodesic.sqdist(), (geodesic.first, *there, geodesic.second, *back)


def _sqdist_backward(gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor) -> Parts:
    """At each end the gradient is ``-2 L^-T V L^-1``, for the velocity ``V`` towards the other."""
    scale = -2 * gradient[..., None, None]
    return tuple(
        join(moved(inverse(factor).mT, (scale * real, scale * imag)), common_dtype(point))
        for point, (factor, real, imag) in zip((x, y), (saved[:3], saved[3:]), strict=True)
    )


_sqdist = Kernel(_sqdist_formula, _sqdist_forward, _sqdist_backward)


def sqdist(x: Tensor, y: Tensor) -> Tensor:
    """In float64."""
    return _sqdist(x, y) if is_differentiated(x, y) else Geodesic(x, y, vectors=False).sqdist()


def log(x: Tensor, y: Tensor) -> Tensor:
    if not is_differentiated(x, y):
        geodesic = Geodesic(x, y)
        return join(moved(geodesic.first, *geodesic.velocities(both=False)), common_dtype(x, y))
    pencil = _Pencil(x, y)
    changes = _velocity(congruence(pencil.start, variation(pencil.function("log"))))
    velocity = tuple(part + change for part, change in zip(pencil.velocity, changes, strict=True))
    return join(moved(pencil.first, velocity), common_dtype(x, y))


def transport(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    if is_differentiated(x, y):
        pencil = _Pencil(x, y)
        first, second = pencil.first, pencil.second
        polar = (pencil.h2_inverse / pencil.halves) @ pencil.h1 @ pencil.function("sqrt")
        turn = pencil.end @ polar @ pencil.start.mT
    else:
        geodesic = Geodesic(x, y)
        first, second = geodesic.first, geodesic.second
        turn = geodesic.rotation().mT
    velocity = _velocity(congruence(turn, _generator(*whitened(first, split(v)))))
    return join(moved(second, velocity), common_dtype(x, y, v))


def exp(x: Tensor, v: Tensor) -> Tensor:
    """With the generator ``K diag(values) K^T``, the end is the ``g`` in ``K exp(diag(values) / 2) = g O^T``.

    The orthogonal ``O`` comes from a QR factorisation of the lower rows, which gives ``L^-T`` as well.
    """
    dtype = common_dtype(x, v)
    real, imag = split(x)
    factor = cholesky(imag)
    generator = _generator(*whitened(factor, split(v)))
    values, vectors = refine(generator, symmetric_eigen(generator), 1.0)
    most = _longest_step(imag.detach(), dtype)
    fits = ~(values.abs() > most).any(-1)[..., None, None]
    values = values.clamp(-most, most)

    # Householder's method is accurate row by row if the largest rows come first.
    order = (vectors.chunk(2, -2)[1].square().sum(-2) * values.exp()).argsort(dim=-1, descending=True)
    values, vectors = values.take_along_dim(order, -1), vectors.take_along_dim(order[..., None, :], -1)
    halves = (values / 2).exp()[..., None, :]
    top, bottom = vectors.chunk(2, -2)
    basis, triangle = qr((bottom * halves).mT)
    root = inverse(triangle.mT).mT
    shift = (top * halves) @ basis @ root.mT
    outer = matmul(factor, root)
    if is_differentiated(generator):
        eigen, matrix = as_diagonal(values)
        change = variation(spectral("exp", eigen, matrix + motion(vectors, generator))) / (halves.mT * halves) @ basis
        # The point whose matrix is O^T (I + change) O equals iI, and has the derivatives of the end before g moves it.
        back = inverse(cholesky(identity(root) + symmetrize(basis.mT @ change))).mT
        upper = basis.mT @ (bottom.mT @ top - top.mT @ bottom) @ change
        shift = shift + congruence(root, matmul(upper, matmul(back, back.mT)))
        outer = matmul(outer, back)
    real, imag = symmetrize(real + congruence(factor, shift)), symmetrize(matmul(outer, outer.mT))
    real, imag = (torch.where(fits, part, part.detach()) for part in (real, imag))
    return torch.stack([real.to(dtype), round_to_cone(imag, dtype)], -1).contiguous()


def _longest_step(imag: Tensor, dtype: torch.dtype) -> Tensor:
    """The largest ``d_j`` for which the end of a step fits ``dtype``, as ``(..., 1)``."""
    scale = diagonal(imag).amax(-1, keepdim=True)
    return (math.log(torch.finfo(dtype).max / HEADROOM) - scale.log()).clamp(0, _LONGEST)
