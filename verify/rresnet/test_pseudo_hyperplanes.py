"""Pseudo-hyperplanes and the distances to them: equations 19 to 21."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from sympy import Matrix, Rational, cosh, diag, eye, sinh

import geomnn as gm
from geomnn.exact.symbolic import SPD, Euclidean, Hyperboloid, PoincareBall
from verify.algebra import is_zero, k, reals, t
from verify.claims import CORRECTED, FLOAT64, HOLDS, HOLDS_IF, OURS, RRESNET, SUBSTANTIVE, SYMBOLIC, claim
from verify.rresnet import twins


@claim(RRESNET, "Appendix B.4", verdict=HOLDS, method=SYMBOLIC)
def test_flat_pseudo_hyperplanes_are_hyperplanes():
    r"""In $\mathbb{R}^3$, equation 19 is the plane $v \cdot y + b = 0$ with $b = -v \cdot p$, and equation 21 is the
    feature $\lvert v \cdot x + b\rvert / \lVert v\rVert$.

    The squared distance from $x$ to a point of the plane is that feature squared, plus the point's from the foot of
    $x$.
    """
    space, (p, v, x, free) = Euclidean(3), (Matrix(reals(f"{name}1:4")) for name in "pvxw")
    y, height = space.exp(p, free - free.dot(v) / v.dot(v) * v), v.dot(x) - v.dot(p)
    foot = x - height / v.dot(v) * v
    assert is_zero(Matrix([v.dot(y) - v.dot(p), v.dot(foot) - v.dot(p)]))
    assert is_zero(space.dist(x, y) ** 2 - height**2 / v.dot(v) - space.dist(foot, y) ** 2)


@claim(RRESNET, "Appendix B.4", verdict=HOLDS_IF, method=SYMBOLIC)
def test_printed_complement_needs_a_conformal_metric():
    r"""The vectors with $w^\top v = 0$ in equations 19 and 20 are the orthogonal complement of $v$, if the metric is
    conformal.

    The ball's metric is conformal, and the affine-invariant one is not. At $\mathrm{diag}(2, 1)$ in SPD(2),
    $w = \mathrm{diag}(1, -1)$ and $v = I$ have the entrywise product 0 and the affine-invariant product $-3/4$.
    """
    p, v, w = (Matrix(reals(f"{name}1:4")) for name in "pvw")
    assert is_zero(PoincareBall(3, -(k**2)).inner(p, v, w) - 4 / (1 - k**2 * p.dot(p)) ** 2 * w.dot(v))
    w, v = diag(1, -1), eye(2)
    assert ((w.T * v).trace(), SPD(2).inner(diag(2, 1), w, v)) == (0, Rational(-3, 4))


@claim(RRESNET, "Appendix B.4", verdict=HOLDS_IF, method=SYMBOLIC)
def test_finite_radius_must_also_be_small():
    r"""Equation 20 needs no geodesic completeness, if $r$ is small enough: below 1 at $I$ in SPD(2) with Frobenius's
    metric.

    Being finite is not enough. For $v = \mathrm{diag}(0, 1)$ and $r = 1$, the geodesic with velocity
    $\mathrm{diag}(-1, 0)$ reaches a singular matrix at time 1.
    """
    flat, w = Euclidean(4), SPD(2).point(reals("w1:4"))

    def end(step):
        return flat.exp(list(eye(2)), list(step)).reshape(2, 2)

    assert is_zero(2 * end(w).det() - (1 + w.trace()) ** 2 - (1 - (w * w).trace()))
    w, v = diag(-1, 0), diag(0, 1)
    assert ((w * v).trace(), w.norm(), end(w).det()) == (0, 1, 0)


@claim(RRESNET, "Appendix B.4", verdict=HOLDS, method=SYMBOLIC)
def test_large_radius_gives_the_whole_hyperplane():
    r"""In the hyperbolic plane, equation 21 is the distance to the whole surface of equation 19 once $r$ passes the
    foot.

    At the height $h$ over the foot $s_0$, $\cosh(k d)$ is $\cosh(k h) \cosh(k (s - s_0))$ along the surface, where
    $K = -k^2$.
    """
    sheet, (height, foot) = Hyperboloid(2, -(k**2)), reals("height foot")
    # An isometry brings p to the origin and v onto the last axis.
    x = Matrix([cosh(k * height) * cosh(k * foot), cosh(k * height) * sinh(k * foot), sinh(k * height)]) / k
    assert is_zero(sheet.inner(x, x, x) + 1 / k**2)
    for sign in (1, -1):
        y = sheet.exp([1 / k, 0, 0], [0, sign * t, 0])
        assert is_zero(cosh(k * sheet.dist(x, y)) - cosh(k * height) * cosh(k * (sign * t - foot)))


@claim(
    RRESNET,
    "Section 1",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="the general feature map projects to geodesic balls",
    repaired="it projects to pseudo-hyperplanes (equation 21); no feature from a geodesic ball is given",
    grade=SUBSTANTIVE,
)
def test_the_general_feature_is_no_distance_to_a_ball():
    r"""The introduction promises features from geodesic balls. The paper's only feature for a general manifold is
    equation 21, which is the distance to no geodesic ball or sphere of the manifold.

    The ball in equation 20 lies in a tangent space, and only cuts the pseudo-hyperplane off. In the plane, for $p = 0$,
    $v = (0, 1)$ and $r = 1$, the feature is 0 at $(\pm 1, 0)$ and at $p$, and 1 at $(0, \pm 1)$. Every disk that holds
    $(\pm 1, 0)$ holds one of $(0, \pm 1)$, and no circle passes through the three zeros.
    """
    plane, center, w = Euclidean(2), reals("c1:3"), reals("w")
    surface = plane.exp([0, 0], [w, 0])
    for side in (1, -1):
        assert surface.subs(w, side) == Matrix([side, 0])
        assert is_zero(plane.dist([0, side], surface) ** 2 - 1 - w**2)

    def mean_square(*points):
        return sum(plane.dist(center, point) ** 2 for point in points) / len(points)

    # Whatever the centre, the nearer of (0, ±1) is no farther than the farther of (±1, 0), and p is nearer still.
    assert is_zero(mean_square([0, 1], [0, -1]) - mean_square([1, 0], [-1, 0]))
    assert is_zero(mean_square([1, 0], [-1, 0]) - mean_square([0, 0]) - 1)


def complement(space, p, v):
    """An orthonormal basis of the tangent vectors across ``v``, as flat rows."""
    axes = np.eye(v.size).reshape(-1, *v.shape)
    tangents = scipy.linalg.orth(np.array([space.project_tangent(p, axis).ravel() for axis in axes], float).T).T
    rows = scipy.linalg.null_space([[float(space.inner(p, row.reshape(v.shape), v)) for row in tangents]]).T @ tangents
    gram = [[float(space.inner(p, a.reshape(v.shape), b.reshape(v.shape))) for a in rows] for b in rows]
    return np.linalg.solve(np.linalg.cholesky(gram), rows)


def least_distance(space, p, basis, radius, x):
    """By SciPy's search over the disc of equation 20. Its answer may lie just outside, and is drawn back."""

    def square(w):
        return float(space.sqdist(x, space.exp(p, (w @ basis).reshape(x.shape))))

    inside = {"type": "ineq", "fun": lambda w: radius**2 - w @ w, "jac": lambda w: -2 * w}
    w = scipy.optimize.minimize(square, np.zeros(len(basis)), constraints=inside, method="SLSQP", tol=1e-13).x
    return square(w * radius / max(radius, np.linalg.norm(w))) ** 0.5


@claim(
    RRESNET,
    "Appendix B.4",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=OURS,
    sample="one random pseudo-hyperplane of radius $1/2$, at 2 points of each space",
)
@pytest.mark.parametrize("space", [("PoincareBall", 3, -0.5), ("Sphere", 2, 1.0), ("SPD", 2)], ids=lambda s: s[0])
def test_pseudo_hyperplane_modules_find_the_minimum(space, device, bound, measured):
    """On the ball, the sphere and SPD(2), our feature is the minimum of equation 21, be it on the edge or inside.

    A step of minus the fixed field, which is the feature times its gradient, ends on the surface.
    """
    on, radius = twins.space(*space), 0.5
    features, reference = gm.nn.PseudoHyperplanes(on.manifold, 1, radius=radius).double(), on.reference
    p, v = (part[0].detach().numpy() for part in features.planes())
    basis = complement(reference, p, v)
    steps = [0.4 * v + (share * basis.sum(0)).reshape(v.shape) for share in (0.2, 0.9)]
    points = features.normals.new_tensor(np.array([reference.exp(p, step) for step in steps], float)).to(device)
    values, fields = features.to(device)(points), gm.nn.InducedField(features)(points)
    for x, value, field, at_edge in zip(points.cpu().numpy(), values, fields, (False, True), strict=True):
        assert measured(abs(value.item() - least_distance(reference, p, basis, radius, x))) < bound
        foot = reference.exp(x, -field)
        w = reference.log(p, foot)
        spare = radius - reference.dist(p, foot)
        assert measured(abs(reference.dist(x, foot) - value.item())) < bound
        assert measured(abs(reference.inner(p, w, v))) < bound
        assert measured(abs(spare)) < bound if at_edge else spare > 0.1
