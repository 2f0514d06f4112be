"""The fields that feature maps induce: section 4.2."""

from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
import sympy
import torch
from sympy import Matrix

import geomnn as gm
from geomnn.exact.symbolic import Metric, PoincareBall
from verify.algebra import at, is_zero, reals
from verify.claims import FLOAT64, HOLDS, OURS, RRESNET, SYMBOLIC, claim
from verify.rresnet import twins
from verify.rresnet.references import gradients, length, precise


@claim(RRESNET, "Section 4.2", verdict=HOLDS, method=SYMBOLIC)
def test_pullback_is_a_sum_of_gradients():
    r"""For any three features on any surface, the pullback of $a$, made a tangent vector by the metric, is
    $\sum_j a_j\ \mathrm{grad}\ f_j$. The bare transposed Jacobian is another field, 4 times as long at the origin of
    the disk.
    """
    chart, a, v = reals("x1:3"), Matrix(reals("a1:4")), Matrix(reals("v1:3"))
    e, f, g, *features = (sympy.Function(name)(*chart) for name in ("E", "F", "G", "f1", "f2", "f3"))
    jacobian = Matrix(features).jacobian(chart)

    def sum_of_gradients(metric):
        return Matrix.hstack(*map(metric.gradient, features)) * a

    surface = Metric(chart, [[e, f], [f, g]])
    assert is_zero(surface.inner(sum_of_gradients(surface), v) - a.dot(jacobian * v))
    linear = dict(zip(features, [*chart, sum(chart)], strict=True))
    bare, raised = (
        at(field.subs(linear).doit(), chart, [0, 0])
        for field in (jacobian.T * a, sum_of_gradients(PoincareBall(2).metric(chart)))
    )
    assert bare == Matrix([a[0] + a[2], a[1] + a[2]])
    assert is_zero(bare - 4 * raised)


def horospheres(on):
    return twins.horospheres(on, twins.boundary_points(on, 3))


def waves(on):
    """The Laplace eigenfunctions ``exp(varrho . <x,u>) cos(lam . <x,u> + phase)``."""
    features, normals = gm.nn.LaplaceEigenfunctions(on.manifold, 2).double(), twins.boundary_points(on, 2)
    with torch.no_grad():
        features.normals.copy_(normals)

    def wave(x, normal, frequency, phase):
        height = on.reference.composite_distance(x, normal)
        return mpmath.exp(on.reference.varrho @ height) * mpmath.cos(frequency @ height + phase)

    weights = list(zip(normals, precise(features.frequencies), precise(features.phases), strict=True))
    return twins.Twin(features, lambda x: np.array([wave(x, *weight) for weight in weights]))


def ball_hyperplanes(on):
    """Equation 19 at curvature -1, where Ganea et al. 2018 give the signed distance in closed form."""
    features = gm.nn.PseudoHyperplanes(on.manifold, 3).double()

    def distance(x, point, normal):
        moved = on.reference.mobius_add(-point, x)
        return mpmath.asinh(2 * (moved @ normal) / ((1 - moved @ moved) * length(normal)))

    planes = list(zip(*map(precise, features.planes()), strict=True))
    return twins.Twin(features, lambda x: np.array([distance(x, *plane) for plane in planes]))


def any_function(on):
    """Features of a user's own, which torch differentiates."""
    features = gm.nn.FeatureMap(on.manifold, lambda x: torch.stack([x[..., 0] * x[..., 1], x[..., 2].exp()], -1))
    return twins.Twin(features, lambda x: np.array([x[0] * x[1], mpmath.exp(x[2])]))


CASES = {
    "flat horospheres": (("Euclidean", 3), horospheres),
    "ball horospheres": (("PoincareBall", 3, -0.5), horospheres),
    "hyperboloid horospheres": (("Hyperboloid", 3, -2.0), horospheres),
    "SPD horospheres": (("SPD", 3), horospheres),
    "affine-invariant eigenvalues": (("SPD", 3), twins.eigenvalues),
    "log-Euclidean eigenvalues": (("SPDLogEuclidean", 3), twins.eigenvalues),
    "SPD waves": (("SPD", 3), waves),
    "ball hyperplanes": (("PoincareBall", 3, -1.0), ball_hyperplanes),
    "sphere function": (("Sphere", 2, 2.0), any_function),
}


@claim(
    RRESNET,
    "Section 4.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random field in each of 9 cases, at 4 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("name", CASES)
def test_induced_modules_sum_riemannian_gradients(name, device, bound, measured):
    r"""Our induced fields are $\sum_j n_j(f(x))\ \mathrm{grad}\ f_j(x)$, for horospheres, eigenvalues, Laplace
    eigenfunctions, hyperplanes of the ball and a user's own features.
    """
    space, make = CASES[name]
    on = twins.space(*space)
    field, points = twins.induced(on, make(on)), on.manifold.sample(4, radius=1.5)
    assert measured(twins.largest_error(field.module.to(device)(points.to(device)), field.reference, points)) < bound


@claim(
    RRESNET,
    "Section 4.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one field on the 3-ball and two on SPD(3), at 3 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("name", ["ball horospheres", "affine-invariant eigenvalues", "log-Euclidean eigenvalues"])
def test_fixed_field_is_a_gradient(name, device, bound, measured):
    r"""Without a net, our field of horospheres or eigenvalues is determined by $f$ alone: it is the gradient of
    $\lVert f\rVert^2/2$.
    """
    space, make = CASES[name]
    on = twins.space(*space)
    features, points = make(on), on.manifold.sample(3, radius=1.5)

    def gradient(x):
        return gradients(on.reference, lambda y: np.array([length(features.reference(y)) ** 2 / 2]), x)[0]

    found = gm.nn.InducedField(features.module).to(device)(points.to(device))
    assert measured(twins.largest_error(found, gradient, points)) < bound


@claim(
    RRESNET,
    "Section 4.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random field on each space, at 3 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("name", ["ball horospheres", "affine-invariant eigenvalues"])
def test_coordinate_gradient_is_the_transposed_jacobian(name, device, bound, measured):
    r"""With `gradient="coordinate"`, our field on the ball and SPD(3) is the pullback $J^\top n(f(x))$ with no index
    raised.
    """
    space, make = CASES[name]
    on = twins.space(*space)
    flat = SimpleNamespace(digits=twins.DIGITS, riemannian_gradient=lambda x, partials: partials)
    field = twins.induced(on._replace(reference=flat), make(on), gradient="coordinate")
    points = on.manifold.sample(3, radius=1.5)
    assert measured(twins.largest_error(field.module.to(device)(points.to(device)), field.reference, points)) < bound
