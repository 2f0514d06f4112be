"""Residual connections by gyrovector addition: appendices C.5 and C.10."""

import numpy as np
import sympy
import torch
from sympy import Matrix, diag, eye, zeros

from geomnn import exact
from geomnn.exact.symbolic import SPD
from verify.algebra import is_zero, reals, rotation
from verify.claims import BACKGROUND, HOLDS, HOLDS_IF, RRESNET, SYMBOLIC, claim, digits
from verify.rresnet.references import precise, relative_error


@claim(
    RRESNET,
    "Appendix C.5",
    verdict=HOLDS_IF,
    method=digits(50),
    bound=1e-50,
    sample=r"4 random pairs of $x$ and $v$ with entries within $\pm 1/2$, and the witness",
)
def test_mobius_residual_differs_only_on_the_left(bound, measured):
    r"""In the 3-ball, a residual added by Möbius addition differs from a geodesic step, if it is added on the left.

    The paper does not say on which side. On the right, $x \oplus \exp_0(v)$ is exactly $\exp$ at $x$ of $v$ carried
    there from the origin. On the left, $\exp_0(v) \oplus x$ is more than 0.1 away from that point for $x = (1/2, 0, 0)$
    and $v = (0, 1/2, 0)$.
    """
    ball = exact.PoincareBall(3, -1, digits=60)
    origin, samples = ball.origin(), precise(torch.rand(4, 2, 3) - 0.5)
    for x, v in [*samples, ([0.5, 0, 0], [0, 0.5, 0])]:
        residual, step = ball.exp(origin, v), ball.exp(x, ball.transport(origin, x, v))
        assert measured(relative_error(ball.mobius_add(x, residual), step)) < bound
    assert ball.dist(ball.mobius_add(residual, x), step) > 0.1


@claim(RRESNET, "Appendix C.10", verdict=HOLDS_IF, method=SYMBOLIC)
def test_gyro_residual_needs_a_positive_definite_field():
    r"""The residual connection $\sqrt{l} X \sqrt{l}$ stays in SPD(2), if the field's value $l$ is positive definite.

    The paper's fields are only symmetric. From $X = I$, the value $\mathrm{diag}(1, -1)$ gives that same indefinite
    matrix, and the value 0 gives the zero matrix. The value that leaves $X$ alone is $I$.
    """
    space, turn, g = SPD(2), rotation(reals("slope")), Matrix(2, 2, reals("g1:5"))
    a, b = sympy.symbols("a b", positive=True)
    root, x = turn.T * diag(a, b) * turn, g * g.T
    assert is_zero(root * root - turn.T * diag(a**2, b**2) * turn)
    # The result is the Gram matrix of a real factor, which is invertible if g is.
    assert is_zero(root * x * root - space.congruence(root * g, eye(2)))
    assert is_zero(root[0, 0] * root[1, 1] - root[0, 1] * root[1, 0] - a * b)

    def residual(value, x):
        root = value.applyfunc(sympy.sqrt)
        return root * x * root

    assert [residual(value, eye(2)) for value in (diag(1, -1), zeros(2))] == [diag(1, -1), zeros(2)]
    assert residual(eye(2), x) == x


@claim(
    RRESNET,
    "Appendix C.10",
    verdict=HOLDS,
    method=digits(50),
    bound=1e-50,
    role=BACKGROUND,
    sample="3 random pairs in SPD(3)",
)
def test_gyro_addition_is_a_geodesic_step(bound, measured):
    r"""The addition $\sqrt{X} Y \sqrt{X}$, which the paper calls non-geometric, also has a geometric reading. On
    samples of SPD(3) it is the affine-invariant $\exp$ at $X$ of $\log Y$, carried in parallel from $I$ to $X$.
    """
    space = exact.SPD(3, digits=60)
    for g, h in precise(torch.randn(3, 2, 3, 3)):
        x, y, identity = g @ g.T + np.eye(3), h @ h.T + np.eye(3), space.origin()
        root = exact.sqrtm(x, digits=60)
        assert (
            measured(
                relative_error(space.exp(x, space.transport(identity, x, space.log(identity, y))), root @ y @ root)
            )
            < bound
        )
