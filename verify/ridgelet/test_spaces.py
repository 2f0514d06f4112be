"""The two examples as quotients G/K. G is the Lorentz group on the hyperboloid, and GL(m) on SPD matrices."""

import pytest
import sympy
from sympy import Matrix, diag, exp, eye

import geomnn as gm
from geomnn.exact.symbolic import SPD, Hyperboloid
from verify.algebra import at, is_zero, reals, t
from verify.claims import CASE, CORRECTED, HOLDS, RIDGELET, SUBSTANTIVE, SYMBOLIC, claim

H3, MINKOWSKI = Hyperboloid(3), diag(-1, 1, 1, 1)
ORIGIN, AXIS = Matrix([1, 0, 0, 0]), Matrix([1, 0, 0])


def unit(size, i, j):
    return Matrix(size, size, lambda row, column: int((row, column) == (i, j)))


def bracket(x, y):
    return x * y - y * x


def boost_generator(size, axis):
    return unit(size, 0, axis) + unit(size, axis, 0)


def nilpotent_generator(size, axis):
    return boost_generator(size, axis) + unit(size, 1, axis) - unit(size, axis, 1)


def is_lorentz(g):
    return is_zero(g.T * MINKOWSKI * g - MINKOWSKI)


def upper_triangle(matrix):
    return [entry for i in range(matrix.rows) for entry in matrix[i, i:]]


@claim(RIDGELET, "Symmetric space", verdict=HOLDS, method=SYMBOLIC)
def test_hyperbolic_space_is_a_quotient_of_the_lorentz_group():
    r"""$\mathbb{H}^3$ is $G/K$: the connected Lorentz group acts transitively by isometries, and only rotations fix the
    origin.
    """
    # The boost to x is continuous in x and is the identity at the origin, so it lies in the connected group.
    x = H3.point(reals("x1:4"))
    spatial = x[1:, :]
    boost = Matrix([[x.T], [spatial.row_join(eye(3) + spatial * spatial.T / (1 + x[0]))]])
    assert is_lorentz(boost)
    assert is_zero(boost * ORIGIN - x)
    assert at(boost, spatial, [0, 0, 0]) == eye(4)
    v, w = Matrix(reals("v:4")), Matrix(reals("w:4"))
    assert is_zero(H3.inner(x, boost * v, boost * w) - H3.inner(ORIGIN, v, w))
    # A matrix that fixes the origin has this form. It is Lorentz just when the row is zero and the block orthogonal.
    row, block = Matrix([reals("r1:4")]), Matrix(3, 3, reals("q1:10"))
    g = ORIGIN.row_join(row.col_join(block))
    defect = g.T * MINKOWSKI * g - MINKOWSKI
    assert defect[0, 1:] == -row
    assert is_zero(at(defect, row, [0, 0, 0]) - diag(0, block.T * block - eye(3)))


@claim(RIDGELET, "Symmetric space", verdict=HOLDS, method=SYMBOLIC)
def test_iwasawa_decomposition_of_the_lorentz_group():
    r"""Each Lorentz matrix $g$ of $\mathbb{H}^3$ factors in one way as $nak$, so that its inverse lies in $KAN$, and
    $\log a = \langle go,u\rangle$.
    """

    def factors(stretch, shift):
        generator = boost_generator(4, 1)
        a = eye(4) + (stretch - 1 / stretch) / 2 * generator + ((stretch + 1 / stretch) / 2 - 1) * generator**2
        generator = shift[0] * nilpotent_generator(4, 2) + shift[1] * nilpotent_generator(4, 3)
        assert is_zero(generator**3)
        return (eye(4) + generator + generator**2 / 2) * a

    def coordinates(x):
        stretch = exp(H3.composite_distance(x, AXIS)[0])
        return stretch, stretch * x[2:, :]

    # Some n a takes the origin to x = g o, which leaves k in the stabiliser; and x determines that n a.
    x, shift = H3.point(reals("x1:4")), Matrix(reals("w1:3"))
    assert is_zero(factors(*coordinates(x)) * ORIGIN - x)
    assert is_lorentz(factors(t, shift))
    stretch, found = coordinates(factors(t, shift) * ORIGIN)
    assert is_zero(Matrix([stretch - t, *(found - shift)]))


@claim(RIDGELET, "Symmetric space", verdict=HOLDS, method=SYMBOLIC, role=CASE)
def test_spd_is_a_quotient_of_the_general_linear_group():
    r"""SPD(3) is $G/K$: congruences by $\mathrm{GL}(3)$ act transitively by isometries, and only orthogonal ones fix
    $I$.
    """
    space, g = SPD(3), Matrix(3, 3, reals("g1:10"))
    x, v = space.point(reals("x1:7")), space.point(reals("v1:7"))
    # Positive definite means that the pivots are positive, so this root is real.
    lower, pivots = x.LDLdecomposition(hermitian=False)
    assert is_zero(space.congruence(lower * pivots.applyfunc(sympy.sqrt), eye(3)) - x)
    # Scalings and shears generate the group.
    for generator in (eye(3) + reals("s") * unit(3, i, j) for i, j in [(0, 0), (0, 1), (1, 2), (2, 0)]):
        moved = (space.congruence(generator, part) for part in (x, v, v))
        assert is_zero(space.inner(*moved) - space.inner(x, v, v))
    assert is_zero(space.congruence(g, eye(3)) - g * g.T)


@claim(RIDGELET, "Symmetric space", verdict=HOLDS, method=SYMBOLIC, role=CASE)
def test_iwasawa_decomposition_of_the_general_linear_group():
    r"""Each $g$ in $\mathrm{GL}(3)$ factors in one way as $nak$, unit lower triangular times positive diagonal times
    orthogonal, and $\log a = \langle g g^\top, I\rangle$.
    """
    space = SPD(3)

    def factors(x):
        lower, _ = x.LDLdecomposition(hermitian=False)
        return lower, diag(*space.composite_distance(x, eye(3)).applyfunc(exp))

    # With x = g g^T, the matrix k = (n a)^-1 g is orthogonal just when n a^2 n^T = x; and x determines n and a.
    x = space.point(reals("x1:7"))
    n, a = factors(x)
    assert is_zero(n * a**2 * n.T - x)
    n = eye(3) + Matrix(3, 3, reals("n1:10")).lower_triangular(-1)
    a = diag(*sympy.symbols("a1:4", positive=True))
    found_n, found_a = factors(n * a**2 * n.T)
    assert is_zero(found_n - n)
    assert is_zero(found_a - a)


@claim(RIDGELET, "Symmetric space", verdict=HOLDS, method=SYMBOLIC)
def test_curvature_is_non_positive_in_rank_three():
    r"""SPD(3) has non-positive sectional curvature on every plane: at $I$ it is
    $-\lVert UV - VU\rVert^2 / (4 \lVert U \wedge V\rVert^2)$.
    """
    # An isometry takes any point to I, and then makes U diagonal. The chart L D L^T has the same tangents there as the
    # standard one, and a far simpler metric.
    space, coordinates = SPD(3), reals("x1:7")
    entries = space.point(coordinates)
    lower = eye(3) + entries.lower_triangular(-1)
    metric = space.metric(coordinates, lower * diag(*entries.diagonal()) * lower.T)
    u, v = diag(*reals("u1:4")), space.point(reals("v1:7"))
    curvature = metric.sectional_curvature(upper_triangle(u), upper_triangle(v))
    curvature = curvature.xreplace(dict(zip(coordinates, upper_triangle(eye(3)), strict=True)))
    area = (u * u).trace() * (v * v).trace() - (u * v).trace() ** 2
    assert is_zero(curvature + sum(entry**2 for entry in bracket(u, v)) / (4 * area))


def killing_form(basis):
    """``tr(ad X ad Y)`` on a basis of a Lie algebra of matrices."""
    columns = Matrix.hstack(*(x.vec() for x in basis))
    coordinates = (columns.T * columns).inv() * columns.T
    adjoint = [coordinates * Matrix.hstack(*(bracket(x, y).vec() for y in basis)) for x in basis]
    return Matrix([[(x * y).trace() for y in adjoint] for x in adjoint])


@claim(
    RIDGELET,
    "Symmetric space",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="$G$ is semisimple, and the SPD matrices are an example",
    repaired="$G$ is reductive: semisimple up to a centre",
    grade=SUBSTANTIVE,
)
def test_the_group_of_spd_matrices_is_not_semisimple():
    r"""The SPD matrices are $G/K$ for a reductive $G$, not for a semisimple one as printed in our copy. The Lorentz
    group is semisimple.

    The Killing form of $\mathfrak{gl}(2)$ has rank 3: it vanishes on $I$, and is non-degenerate only on the traceless
    part. No other group helps: a semisimple $G$ makes the Ricci curvature negative, but in SPD(2) every plane through
    the direction $I$ is flat.
    """
    turns = [unit(4, i, j) - unit(4, j, i) for i, j in [(1, 2), (1, 3), (2, 3)]]
    assert killing_form([*turns, *(boost_generator(4, axis) for axis in (1, 2, 3))]).det() != 0
    traceless = [diag(1, -1), unit(2, 0, 1), unit(2, 1, 0)]
    assert killing_form(traceless).det() != 0
    assert killing_form([eye(2), *traceless]) == diag(0, killing_form(traceless))
    coordinates = reals("x1:4")
    assert is_zero(at(SPD(2).metric(coordinates).sectional_curvature([1, 0, 1], reals("v1:4")), coordinates, [1, 0, 1]))


def commuting_dimension(element, basis):
    return len(Matrix.hstack(*(bracket(element, x).vec() for x in basis)).nullspace())


@claim(RIDGELET, "Continuous network", verdict=HOLDS, method=SYMBOLIC)
@pytest.mark.parametrize("m", [2, 3, 4])
def test_weights_have_as_many_entries_as_the_rank(m):
    r"""The weight $a$ has $r = \dim A$ entries, which is 1 on hyperbolic space and $m$ on $\mathrm{SPD}(m)$, for
    $m = 2$ to $4$.
    """
    # The Lie algebra of A is all that commutes with a generic element, among the symmetric matrices of that of G.
    boosts = [boost_generator(m + 1, axis) for axis in range(1, m + 1)]
    assert commuting_dimension(boosts[0], boosts) == gm.PoincareBall(m).rank == gm.Hyperboloid(m).rank == 1
    symmetric = [unit(m, i, j) + unit(m, j, i) for i in range(m) for j in range(i + 1)]
    assert commuting_dimension(diag(*range(m)), symmetric) == gm.SPD(m).rank == m
