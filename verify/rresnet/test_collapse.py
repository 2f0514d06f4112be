"""Which stacks of linear layers in the ball are one layer in disguise: Proposition 2 and the remarks after it."""

import functools

import mpmath
import numpy as np
import sympy
from sympy import Matrix, MatrixSymbol, Rational, atanh, tanh

from geomnn import exact
from geomnn.exact.symbolic import PoincareBall
from verify.algebra import is_zero, k, normal, reals
from verify.claims import BACKGROUND, CORRECTED, HOLDS, HOLDS_IF, RRESNET, SYMBOLIC, TYPOGRAPHICAL, claim, digits
from verify.rresnet.references import (
    gradients,
    horospheres,
    induced_field,
    length,
    precise,
    relative_error,
    residual_network,
)

SIZES = sympy.symbols("n m p", integer=True, positive=True)
x, M1, M2 = MatrixSymbol("x", SIZES[0], 1), MatrixSymbol("M1", SIZES[1], SIZES[0]), MatrixSymbol("M2", *SIZES[:0:-1])
# All that is assumed of vectors of any size: these lengths are positive, and that of x is below the radius 1/k.
LENGTHS = {
    x: tanh(sympy.Symbol("reach", positive=True)) / k,
    M1 * x: sympy.Symbol("once", positive=True),
    M2 * M1 * x: sympy.Symbol("twice", positive=True),
}
DISK = exact.PoincareBall(2, digits=90)
GRID = [precise([i, j]) / 8 for i in (-3, 0, 4) for j in (-4, 1, 3)]


def split(vector):
    """The scalar factor of a product of matrix symbols, and the rest."""
    factor, matrices = sympy.MatMul(vector).doit().as_coeff_mmul()
    return factor, matrices.doit()


def norm(vector):
    if isinstance(vector, Matrix):
        return vector.norm()
    factor, word = split(vector)
    return abs(factor) * LENGTHS[word]


def artanh(value):
    return value.args[0] if isinstance(value, tanh) and value.args[0].is_real else atanh(value)


def mobius(matrix, point, k=k):
    """Equation 31, at the curvature -k²."""
    image = matrix * point
    return tanh(norm(image) / norm(point) * artanh(k * norm(point))) / (k * norm(image)) * image


def are_equal(first, second):
    (a, first_word), (b, second_word) = split(first), split(second)
    return first_word == second_word and is_zero(a - b)


def mobius_in_digits(point, matrix):
    """Equation 31, and 0 where it reads 0/0."""
    image = matrix @ point
    if not any(image):
        return image
    return image * mpmath.tanh(length(image) / length(point) * mpmath.atanh(length(point))) / length(image)


def linear_layers(features, *weights):
    """Residual layers in the disk whose nets are affine: each weight is a matrix with the bias as its last column."""
    nets = [lambda f, weight=weight: precise(weight) @ np.append(f, 1) for weight in weights]
    return functools.partial(residual_network, DISK, [induced_field(DISK, features, net) for net in nets])


def misfit(inputs, outputs):
    """The relative residual of the best affine map from the inputs to the outputs."""
    design = mpmath.matrix([[*row, 1] for row in inputs])
    residuals = [mpmath.qr_solve(design, mpmath.matrix(list(column)))[1] for column in np.array(outputs).T]
    return length(residuals) / length(outputs)


@claim(RRESNET, "Proposition 2", verdict=HOLDS, method=SYMBOLIC, headline=True)
def test_two_mobius_products_are_one():
    r"""For matrices of any sizes and at any curvature, $M_2 \otimes (M_1 \otimes x) = (M_2 M_1) \otimes x$ wherever
    $M_2 M_1 x$ is not 0.
    """
    assert are_equal(mobius(M2, mobius(M1, x)), mobius(M2 * M1, x))


@claim(
    RRESNET,
    "Proposition 2",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed=r"$\lVert M_2\rVert \lVert M_1 x\rVert$ in equations 32 and 35",
    repaired=r"$\lVert M_2 M_1 x\rVert$",
    grade=TYPOGRAPHICAL,
)
def test_middle_term_needs_the_norm_of_the_product():
    r"""The middle term of equations 32 and 35 has $\lVert M_2 M_1 x\rVert$, not $\lVert M_2\rVert \lVert M_1 x\rVert$
    as printed in our copy.

    For $M_1 = I$, $M_2 = \mathrm{diag}(2, 1)$ and $x = (0, 1/2)$ the two layers return $x$. The printed term is
    $(0, 2/5)$ under the operator norm.
    """

    def middle_term(first, second, point, stretched, k):
        return tanh(stretched / norm(point) * artanh(k * norm(point))) / (k * stretched) * second * first * point

    assert are_equal(middle_term(M1, M2, x, norm(M2 * M1 * x), k), mobius(M2, mobius(M1, x)))
    first, second, point = sympy.eye(2), sympy.diag(2, 1), Matrix([0, Rational(1, 2)])
    assert is_zero(mobius(second, mobius(first, point, 1), 1) - point)
    printed = middle_term(first, second, point, second.norm(2) * norm(first * point), 1)
    assert is_zero(printed - Matrix([0, Rational(2, 5)]))


@claim(
    RRESNET,
    "Proposition 2",
    verdict=HOLDS_IF,
    method=digits(50),
    bound=1e-50,
    sample="32 random matrices, from 3 points: a generic one, one in a kernel, and the origin",
)
def test_any_depth_collapses_to_a_euclidean_product(bound, measured):
    r"""In the 5-ball, up to 32 Möbius products, some singular, are $\exp_0(M_{32} \cdots M_1 \log_0 x)$, if
    $M \otimes x$ is 0 where $Mx$ is.

    Equation 31 as printed in our copy divides by zero at $x = 0$ and on the kernel of a singular map.
    """
    assert mobius(sympy.diag(0, 1), Matrix([Rational(1, 2), 0]), 1).has(sympy.nan)
    assert mobius(sympy.eye(2), Matrix([0, 0]), 1).has(sympy.nan)
    ball, random = exact.PoincareBall(5, digits=70), np.random.default_rng(0)
    matrices = random.normal(size=(32, 5, 5)) / 2
    matrices[0, :, 0] = 0
    matrices[9, 4] = matrices[9, 3]
    origin = ball.origin()
    with mpmath.workdps(70):
        for start, vanishes in (([0.3, -0.5, 0.1, 0.6, -0.2], False), ([0.5, 0, 0, 0, 0], True), (origin, True)):
            point, tangent = precise(start), ball.log(origin, start)
            for matrix in precise(matrices):
                point, tangent = mobius_in_digits(point, matrix), matrix @ tangent
                expected = ball.exp(origin, tangent)
                assert any(expected) != vanishes
                if vanishes:
                    assert not any(point)
                else:
                    assert measured(relative_error(point, expected)) <= bound


@claim(RRESNET, "Appendix D.2", verdict=HOLDS, method=SYMBOLIC)
def test_a_bias_breaks_the_collapse():
    r"""A bias breaks the collapse: in the disk, $2I \otimes (x \oplus (0, 1/2))$ is not $(M \otimes x) \oplus b$ for
    any $M$ and $b$.

    The value at 0 fixes $b$, and cancelling it would leave $M \otimes x$, which is odd in $x$. What it leaves is not.
    """
    disk = PoincareBall(2)

    def cancel(total, b):
        return ((1 - b.dot(b)) * total - (1 - total.dot(total)) * b) / (1 - total.dot(total) * b.dot(b))

    def network(point):
        return normal(mobius(2 * sympy.eye(2), disk.mobius_add(point, [0, Rational(1, 2)]), 1))

    y, b = Matrix(reals("y1:3")), Matrix(reals("b1:3"))
    assert is_zero(cancel(disk.mobius_add(y, b), b) - y)
    assert are_equal(mobius(M1, -x), -mobius(M1, x))
    right, left = (cancel(network([Rational(side, 2), 0]), network([0, 0])) for side in (1, -1))
    assert is_zero(right + left - Matrix([0, Rational(240, 769)]))


@claim(
    RRESNET,
    "Appendix D.2",
    verdict=HOLDS,
    method=digits(50),
    bound=1e-50,
    sample=r"one layer of each kind, at 9 points of the disk with $\lVert x\rVert \lt 0.71$",
)
def test_a_linear_residual_layer_is_not_euclidean(bound, measured):
    r"""Seen through $\log_0$, a Möbius product is linear, and a linear residual layer on two horospheres is not even
    affine.

    On nine points of the disk, the best affine map misses the residual layer by more than 5%.
    """
    with mpmath.workdps(100):
        layer = linear_layers(horospheres(DISK, np.eye(2), [0, 0]), [[0.5, -1, 0], [1, 0.5, 0]])
        product = functools.partial(mobius_in_digits, matrix=precise([[0.5, -1], [1, 0.5]]))

        def in_logarithms(function):
            return [DISK.log([0, 0], function(point)) for point in GRID]

        assert measured(misfit(in_logarithms(precise), in_logarithms(product))) < bound
        assert misfit(in_logarithms(precise), in_logarithms(layer)) > 0.05


@claim(
    RRESNET,
    "Appendix D.2",
    verdict=HOLDS_IF,
    method=digits(50),
    bound=1e-50,
    role=BACKGROUND,
    sample=r"one pair of layers for each case, at 9 points of the disk with $\lVert x\rVert \lt 0.71$",
)
def test_linear_residual_layers_collapse_on_one_horosphere(bound, measured):
    """Two linear residual layers in the disk need not be one such layer, if they use two horospheres and not just one.

    With the normals $(1, 0)$ and $(0, 1)$, the best layer on the same horospheres misses the coefficients needed at
    nine points by more than 5%. On one horosphere, the nets $af + b$ and $cf + d$ collapse to
    $(a + c + ac)f + b + d + bc$.
    """
    with mpmath.workdps(100):
        features = horospheres(DISK, np.eye(2), [0, 0])
        first, second = [[0.5, -1, 0.25], [1, 0.5, 0]], [[-0.25, 0.5, 0], [0.75, -0.5, 0.5]]

        def best_single_layer(network):
            """In the plane two gradients are a basis, so the output fixes the coefficients that one layer needs."""
            bases = [mpmath.matrix(gradients(DISK, features, point).T.tolist()) for point in GRID]
            steps = [list(DISK.log(point, network(point))) for point in GRID]
            needed = [list(mpmath.lu_solve(basis, step)) for basis, step in zip(bases, steps, strict=True)]
            return misfit(map(features, GRID), needed)

        assert measured(best_single_layer(linear_layers(features, first))) < bound
        assert best_single_layer(linear_layers(features, first, second)) > 0.05

        shared, (a, b, c, d) = horospheres(DISK, [[0.6, 0.8]], [0.25]), precise([0.5, -0.25, -0.75, 1])
        two, one = linear_layers(shared, [[a, b]], [[c, d]]), linear_layers(shared, [[a + c + a * c, b + d + b * c]])
        assert measured(max(relative_error(two(point), one(point)) for point in GRID)) < bound
