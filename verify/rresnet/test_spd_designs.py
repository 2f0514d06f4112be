"""The eigenvalue feature, and how the designs of appendix B.2 relate to it and to each other."""

import functools

import mpmath
import numpy as np
import pytest
import sympy
import torch
from sympy import Matrix, diag, eye

import geomnn as gm
from geomnn import exact
from geomnn.exact.symbolic import SPD, SPDLogEuclidean
from verify.algebra import at, is_zero, reals, rotation, t
from verify.claims import (
    BACKGROUND,
    CORRECTED,
    FLOAT64,
    HOLDS,
    HOLDS_IF,
    OURS,
    RRESNET,
    SUBSTANTIVE,
    SYMBOLIC,
    claim,
    digits,
)
from verify.rresnet import twins
from verify.rresnet.references import eigenvalues, precise, relative_error

X = reals("x11 x12 x22")
SPLIT = sympy.sqrt((X[0] - X[2]) ** 2 + 4 * X[1] ** 2)
EIGENVALUES = [(X[0] + X[2] + sign * SPLIT) / 2 for sign in (1, -1)]
"""Of SPD(2), largest first."""


def bracket(first, second):
    return first @ second - second @ first


@claim(RRESNET, "Section 4.2.1", verdict=HOLDS_IF, method=SYMBOLIC)
def test_eigenvalues_are_smooth_away_from_ties():
    r"""On SPD(2) an eigenvalue $l$ is a smooth feature, with the gradient $l^2 u u^\top$ under both metrics, if it is
    not tied.

    Along $I + t\ \mathrm{diag}(1, -1)$ the largest eigenvalue is $1 + \lvert t\rvert$, with the slopes $-1$ and 1 on
    the two sides of $I$.
    """
    least, gap = sympy.symbols("least gap", positive=True)
    turn, v = rotation(reals("slope")), Matrix(reals("v1:4"))
    x = turn.T * diag(least + gap, least) * turn
    place = X, [x[0, 0], x[0, 1], x[1, 1]]
    for row, (feature, value) in enumerate(zip(EIGENVALUES, [least + gap, least], strict=True)):
        assert is_zero(at(feature, *place) - value)
        slope, gradient = at(Matrix([feature]).jacobian(X).dot(v), *place), value**2 * turn[row, :].T * turn[row, :]
        for space in (SPD(2), SPDLogEuclidean(2)):
            assert is_zero(space.inner(x, space.point(v), gradient) - slope)
    for step in (t, -t):
        assert is_zero(at(EIGENVALUES[0], X, [1 + step, 0, 1 - step]) - (1 + t))


@claim(
    RRESNET,
    "Section 5.2",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="the SPD experiments use the field of section 4.2",
    repaired="by appendix C.7 they use design 4, another field, with one frame $Q$ for all $X$",
    grade=SUBSTANTIVE,
)
def test_design_4_is_not_the_induced_field():
    r"""The field that appendix C.7 gives for the SPD model is not that of section 4.2, as printed here in our copy.

    On SPD(2) the induced field commutes with $X$, whatever its net. The values of design 4 commute with each other,
    whatever its net and $Q$. With the identity for a net the induced field is $X^3$, and its values at
    $\mathrm{diag}(2, 1)$ and $\bigl(\begin{smallmatrix} 2 & 1 \cr 1 & 2 \end{smallmatrix}\bigr)$ do not commute, so no
    design 4 equals it.
    """
    space = SPD(2)
    metric, x = space.metric(X), space.point(X)
    gradients = [space.point(metric.gradient(feature)) for feature in EIGENVALUES]
    assert all(is_zero(bracket(gradient, x)) for gradient in gradients)
    for q in (rotation(reals("slope")), rotation(reals("slope")) * diag(1, -1)):
        assert is_zero(bracket(q * diag(*reals("f1:3")) * q.T, q * diag(*reals("g1:3")) * q.T))
    field = EIGENVALUES[0] * gradients[0] + EIGENVALUES[1] * gradients[1]
    assert is_zero(field - x**3)
    assert bracket(at(field, X, [2, 0, 1]), at(field, X, [2, 1, 2])) == Matrix([[0, 91], [-91, 0]])


@claim(
    RRESNET,
    "Appendix B.2",
    verdict=HOLDS_IF,
    method=digits(50),
    bound=1e-50,
    sample="3 random triples in SPD(3), each with a random symmetric matrix",
)
def test_spd_is_a_lie_group_under_the_sum_of_logarithms(bound, measured):
    r"""SPD(3) is a group with the symmetric matrices as its Lie algebra and the matrix exponential as a bijection from
    them, if the product is $X \circ Y = \exp(\log X + \log Y)$.

    That product is positive definite, associative and commutative, with the unit $I$ and the inverse $X^{-1}$. The
    curve $\exp(tS)$ is a one-parameter subgroup. The matrix product leaves the manifold: $\mathrm{diag}(2, 1)$ times
    $\bigl(\begin{smallmatrix} 2 & 1 \cr 1 & 2 \end{smallmatrix}\bigr)$ is not symmetric, and nor is their commutator.
    """
    expm, logm = (functools.partial(function, digits=60) for function in (exact.expm, exact.logm))
    identity = precise(np.eye(3))

    def product(x, y):
        return expm(logm(x) + logm(y))

    for factors in precise(torch.randn(3, 4, 3, 3)):
        x, y, z = (g @ g.T + identity / 10 for g in factors[:3])
        s = (factors[3] + factors[3].T) / 2
        inverse = precise(mpmath.inverse(mpmath.matrix(x.tolist())))
        assert eigenvalues(product(x, y))[-1] > 0
        identities = [
            (logm(expm(s)), s),
            (product(x, identity), x),
            (product(x, (inverse + inverse.T) / 2), identity),
            (product(x, y).T, product(y, x)),
            (product(product(x, y), z), product(x, product(y, z))),
            (product(expm(s / 4), expm(s / 2)), expm(3 * s / 4)),
        ]
        for left, right in identities:
            assert measured(relative_error(left, right)) < bound
    x, y = diag(2, 1), Matrix([[2, 1], [1, 2]])
    assert (x * y, bracket(x, y)) == (Matrix([[4, 2], [1, 2]]), Matrix([[0, 1], [-1, 0]]))


@claim(
    RRESNET,
    "Appendix B.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    sample="one random field, at 4 random points of SPD(3)",
)
def test_design_2_loses_nothing(device, bound, measured):
    """On SPD(3), design 2 can express a field of design 1 with 6 inputs and outputs in place of 9."""
    on, (rows, columns) = twins.space("SPD", 3), np.triu_indices(3)
    wide, narrow = twins.perceptron(9), twins.perceptron(6).module
    spread = torch.zeros(3, 3, 6, dtype=torch.float64)
    spread[rows, columns] = spread[columns, rows] = torch.eye(6, dtype=torch.float64)
    spread = spread.flatten(0, 1)
    gather, (first, _, last) = (spread / spread.sum(0)).T, wide.module
    weights = first.weight @ spread, first.bias, gather @ last.weight, gather @ last.bias
    narrow.load_state_dict(dict(zip(narrow.state_dict(), weights, strict=True)))

    def design_1(x):
        matrix = wide.reference(x.ravel()).reshape(3, 3)
        return (matrix + matrix.T) / 2

    field, points = gm.nn.StructuredField(on.manifold, narrow).to(device), on.manifold.sample(4)
    assert measured(twins.largest_error(field(points.to(device)), design_1, points)) < bound


@claim(
    RRESNET,
    "Appendix B.2",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample="one random field and classifier, at 4 random points of SPD(3)",
)
def test_design_3_only_shifts_the_bias(device, bound, measured):
    r"""Design 3 is so inexpressive that it only shifts the bias of appendix C.7's classifier, if the step is the
    printed $\exp(\log X + V)$.

    Under the true log-Euclidean $\exp$, $V = I$ adds $I$ to the logarithm at $X = I$ and $I/2$ at $X = 2I$, which no
    bias can do.
    """
    on = twins.space("SPDLogEuclidean", 3)
    field, decoder = twins.constant(on, log_coordinates=True), gm.nn.LinearDecoder(on.manifold, 7).double()
    weight, points = precise(decoder.linear.weight), on.manifold.sample(4, radius=1.5)
    bias = precise(decoder.linear.bias) + weight @ field.reference(None).ravel()
    found = torch.nn.Sequential(gm.nn.RResNet([field.module]), decoder).to(device)(points.to(device))
    assert measured(twins.largest_error(found, lambda x: weight @ exact.logm(x).ravel() + bias, points)) < bound
    for scale in (1, 2):
        end = SPDLogEuclidean(3).exp(scale * eye(3), eye(3))
        assert is_zero(end - sympy.exp(sympy.log(scale) + sympy.Rational(1, scale)) * eye(3))


@claim(
    RRESNET,
    "Appendix C.7",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random classifier, at 2 random points within distance 2 of $I$",
)
@pytest.mark.parametrize("metric", ["SPD", "SPDLogEuclidean"])
def test_classifier_of_covariances(metric, device, bound, measured):
    """From SPD(8) through SPD(5) to 7 classes, under either metric, our classifier computes equations 22 and 23, the
    logarithm and a linear map.
    """
    source, on = twins.space(metric, 8), twins.space(metric, 5)
    bimap, field = gm.nn.BiMap(source.manifold, on.manifold).double(), twins.spectral(on)
    bimap.weight = stiefel = torch.linalg.qr(torch.randn(8, 5, dtype=torch.float64)).Q
    decoder, points = gm.nn.LinearDecoder(on.manifold, 7).double(), source.manifold.sample(2, radius=2.0)

    def reference(x):
        base = precise(stiefel).T @ x @ precise(stiefel)
        logarithm = exact.logm(on.reference.exp(base, field.reference(base)))
        return precise(decoder.linear.weight) @ logarithm.ravel() + precise(decoder.linear.bias)

    model = torch.nn.Sequential(gm.nn.RResNet([field.module], [bimap]), decoder).to(device)
    assert measured(twins.largest_error(model(points.to(device)), reference, points)) < bound
