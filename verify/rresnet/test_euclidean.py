"""In flat space the construction is an ordinary residual network: Proposition 1 and the example of section 4.2.1."""

import pytest
import sympy
from sympy import Matrix, Rational

from geomnn.exact.symbolic import Euclidean
from verify.algebra import at, circle, is_zero, reals, starts_at, t
from verify.claims import CORRECTED, HOLDS, RRESNET, SUBSTANTIVE, SYMBOLIC, TYPOGRAPHICAL, claim

PLANE, X = Euclidean(2), reals("x1:3")
x = Matrix(X)
UNIT_ROWS = Matrix([circle(slope).T for slope in reals("slope1:4")])


def any_net(name, width):
    """A map of R^width to itself about which nothing is known."""
    return lambda point: Matrix([sympy.Function(f"{name}_{i}")(*point) for i in range(width)])


def any_matrix(name, rows, columns):
    return Matrix(rows, columns, reals(f"{name}:{rows * columns}"))


def embedded_layer(net, base):
    """Equations 4 and 5: the geodesic step along the orthogonal projection of ``net(base)`` to the tangent space."""
    space, chart, v = Euclidean(len(base)), reals(f"p:{len(base)}"), any_matrix("v", len(base), 1)
    geodesic = space.exp(chart, t * v)
    assert starts_at(geodesic, Matrix(chart), v)
    assert is_zero(space.metric(chart).acceleration(geodesic, t))
    tangents = at(space.point(chart).jacobian(chart), chart, base)
    return space.exp(base, tangents * tangents.pinv() * net(base))


def induced_field(features, net):
    """Section 4.2 in the plane, with each ``sign(s)`` written as ``|s|/s``."""
    metric = PLANE.metric(X)
    field = Matrix.hstack(*map(metric.gradient, features)) * net(features)
    return field.replace(sympy.sign, lambda s: abs(s) / s)


@claim(RRESNET, "Proposition 1", verdict=HOLDS, method=SYMBOLIC, headline=True)
def test_embedded_network_in_flat_space_is_a_resnet():
    r"""In $\mathbb{R}^3$, with any nets $n_i$, each layer of the embedded design is the residual layer $x + n_i(x)$ of
    equation 30.
    """
    found = expected = any_matrix("x", 3, 1)
    for net in (any_net("first", 3), any_net("second", 3)):
        found, expected = embedded_layer(net, found), expected + net(expected)
    assert is_zero(found - expected)


@claim(
    RRESNET,
    "Proposition 1",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="$n_i$ takes the width of layer $i - 1$",
    repaired="$n_i$ takes the width of layer $i$",
    grade=TYPOGRAPHICAL,
)
def test_changing_widths_give_a_resnet_with_linear_shortcuts():
    r"""Through the widths 2, 3 and 1 a layer is $h_i(x) + n_i(h_i(x))$, where $n_i$ takes the new width, not the old
    one as printed in our copy.

    A linear $n_1$ from $\mathbb{R}^2$ to $\mathbb{R}^3$ cannot be applied to $h_1(x)$, which lies in $\mathbb{R}^3$.
    """
    first, second = any_matrix("h", 3, 2), any_matrix("g", 1, 3)
    found = expected = x
    for base_map, net in ((first, any_net("first", 3)), (second, any_net("second", 1))):
        found = embedded_layer(net, base_map * found)
        expected = base_map * expected + net(base_map * expected)
    assert is_zero(found - expected)
    with pytest.raises(sympy.ShapeError):
        embedded_layer(lambda point: any_matrix("n", 3, 2) * point, first * x)


@claim(RRESNET, "Section 4.2.1", verdict=HOLDS, method=SYMBOLIC)
def test_fixed_hyperplane_field_is_linear():
    r"""Off any three lines through the origin of the plane, with unit normals $W$, their distances induce the field
    $W^\top Wx$.

    The sign that the absolute value puts on a feature cancels the one that it puts on the gradient.
    """
    field = induced_field((UNIT_ROWS * x).applyfunc(abs), lambda features: features)
    assert is_zero(field - UNIT_ROWS.T * UNIT_ROWS * x)


@claim(
    RRESNET,
    "Section 4.2.1",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed=(
        r"with $b = 0$ and unit rows $W$, the features $\lvert w \cdot x + b\rvert / \lVert w\rVert$ are $Wx$, and "
        r"induce $W^\top n(Wx)$"
    ),
    repaired=r"the signed features $(w \cdot x + b) / \lVert w\rVert$",
    grade=SUBSTANTIVE,
)
def test_learned_hyperplane_field_needs_signed_distances():
    r"""The learned field in the plane is $W^\top n(Wx)$ for signed distances, not for the absolute ones printed in our
    copy.

    Absolute distances induce $W^\top(\mathrm{sign}(Wx)\ n(\lvert Wx\rvert))$. For the rows $(1, 0)$ and $(3/5, 4/5)$,
    $x = (-1, 1/4)$ and $n = \mathrm{ReLU}$ that is $(-31/25, -8/25)$, while $W^\top n(Wx)$ is 0.
    """
    net = any_net("n", 3)
    assert is_zero(induced_field(UNIT_ROWS * x, net) - UNIT_ROWS.T * net(UNIT_ROWS * x))

    def relu(features):
        return features.applyfunc(lambda s: sympy.Max(s, 0))

    rows, witness = Matrix([[5, 0], [3, 4]]) / 5, [-1, Rational(1, 4)]
    heights = rows * x
    signs, distances = heights.applyfunc(lambda s: abs(s) / s), heights.applyfunc(abs)
    net = any_net("n", 2)
    assert is_zero(induced_field(distances, net) - rows.T * signs.multiply_elementwise(net(distances)))
    assert at(induced_field(distances, relu), X, witness) == Matrix([-31, -8]) / 25
    assert at(rows.T * relu(heights), X, witness) == Matrix([0, 0])
