"""When the frames of a video give a point of SPD(n): appendix C.6."""

import sympy
from sympy import Matrix, eye, ones

from verify.algebra import is_zero, reals
from verify.claims import HOLDS, RRESNET, SYMBOLIC, claim


def centred(frames):
    """The frames are columns."""
    return frames - frames * ones(frames.cols) / frames.cols


def covariance(frames):
    return centred(frames) * centred(frames).T / (frames.cols - 1)


@claim(RRESNET, "Appendix C.6", verdict=HOLDS, method=SYMBOLIC)
def test_covariances_are_semi_definite():
    r"""The covariance and the correlation of any four frames in $\mathbb{R}^3$ are positive semi-definite: each
    quadratic form is a sum of squares.
    """
    frames, z = Matrix(3, 4, reals("x:12")), Matrix(reals("z1:4"))
    for scaling in (eye(3), sympy.diag(*sympy.symbols("deviation1:4", positive=True)).inv()):
        terms = centred(frames).T * scaling * z
        assert is_zero(z.dot(scaling * covariance(frames) * scaling * z) - terms.dot(terms) / 3)


@claim(RRESNET, "Appendix C.6", verdict=HOLDS, method=SYMBOLIC)
def test_centring_costs_one_rank():
    r"""A covariance in $\mathbb{R}^3$ is SPD only with three linearly independent frames. That is not enough, since
    centring costs one rank: in $\mathbb{R}^n$, for $n = 2$ and $3$, it takes $n + 1$ affinely independent ones.

    Any $n$ frames give the determinant 0, and $n + 1$ give a positive multiple of their simplex's squared volume.
    """
    plane = Matrix(3, 2, reals("p:6"))
    assert is_zero(covariance(plane * Matrix(2, 4, reals("c:8"))) * plane[:, 0].cross(plane[:, 1]))
    assert (eye(3).rank(), covariance(eye(3)).rank()) == (3, 2)
    for n in (2, 3):
        start, sides = Matrix(reals(f"x:{n}")), Matrix(n, n, reals(f"d:{n * n}"))
        frames = start * ones(1, n + 1) + Matrix.hstack(0 * start, sides)
        few, enough = (covariance(part).expand().det(method="laplace") for part in (frames[:, :n], frames))
        assert is_zero(few)
        assert is_zero(enough - sides.det() ** 2 / ((n + 1) * n**n))
