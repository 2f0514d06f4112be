"""Our maps in torch, against the formulas that the symbolic claims are about, evaluated in mpmath."""

import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import FLOAT64, HOLDS, OURS, RRESNET, claim
from verify.rresnet import twins
from verify.rresnet.references import relative_error


def errors(on, device):
    """Of each map, at points and vectors with no special position."""
    x, y = on.manifold.sample(6, radius=1.2).split(3)
    ambient, v = torch.randn_like(x), on.manifold.project_tangent(x, torch.randn_like(x) / 3)
    calls = {
        "exp": (x, v),
        "log": (x, y),
        "dist": (x, y),
        "inner": (x, v, v + on.manifold.project_tangent(x, ambient) / 9),
        "project_tangent": (x, ambient),
        "riemannian_gradient": (x, ambient),
    }
    for name, arguments in calls.items():
        batch = getattr(on.manifold, name)(*[argument.to(device) for argument in arguments])
        for found, *row in zip(batch, *arguments, strict=True):
            yield relative_error(found[None], [getattr(on.reference, name)(*row)])


@claim(
    RRESNET,
    "Section 3.4",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="each map in dimension 3, at 3 random points within distance 1.2 of the origin",
)
@pytest.mark.parametrize(("name", "curvature"), [("Sphere", 1.5), ("Hyperboloid", -2.0)])
def test_maps_of_the_quadrics(name, curvature, device, bound, measured):
    r"""Our sphere and hyperboloid have the metric, projection, gradient, $\exp$, $\log$ and distance of those model
    spaces.
    """
    assert measured(max(errors(twins.space(name, 3, curvature), device))) < bound


@claim(
    RRESNET,
    "Section 4.1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="each map in size 2, at 3 random points within distance 1.2 of the origin",
)
@pytest.mark.parametrize("name", ["ComplexBall", "HPD", "Siegel"])
def test_maps_of_the_complex_spaces(name, device, bound, measured):
    r"""Our complex ball, Hermitian matrices and Siegel space have the metric, projection, gradient, $\exp$, $\log$ and
    distance of their definitions.
    """
    assert measured(max(errors(twins.space(name, 2), device))) < bound


@claim(
    RRESNET,
    "Section 4.1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="each map and one random network, at 3 random points",
)
def test_network_on_a_product(device, bound, measured):
    """The construction needs no particular manifold: on the product of a circle, a hyperboloid and SPD(2), our maps are
    those of the product metric and two embedded layers compute equation 4.
    """
    factors = [twins.space("Sphere", 1, 1.0), twins.space("Hyperboloid", 2, -0.5), twins.space("SPD", 2)]
    manifolds, references = zip(*factors, strict=True)
    on = twins.Space(gm.Product(*manifolds), exact.Product(*references))
    assert measured(max(errors(on, device))) < bound
    model, points = twins.network(on, [twins.embedded(on), twins.embedded(on)]), on.manifold.sample(3)
    assert measured(twins.largest_error(model.module.to(device)(points.to(device)), model.reference, points)) < bound


@claim(
    RRESNET,
    "Table 4",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="each map in dimension 3, at 3 random points within distance 1.2 of the origin",
)
@pytest.mark.parametrize("space", [("Euclidean", 3), ("PoincareBall", 3, -0.5)], ids=lambda space: space[0])
def test_maps_of_table_4(space, device, bound, measured):
    r"""Our flat space and ball compute the repaired table, and the $\log$ and gradient that follow from it."""
    assert measured(max(errors(twins.space(*space), device))) < bound


@claim(
    RRESNET,
    "Table 5",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="each map, at 3 random points within distance 1.2 of $I$",
)
@pytest.mark.parametrize("n", [2, 4])
@pytest.mark.parametrize("metric", ["SPD", "SPDLogEuclidean"])
def test_maps_of_table_5(metric, n, device, bound, measured):
    r"""Our SPD(2) and SPD(4) compute both columns of the repaired table, and the $\log$ and gradient that follow."""
    assert measured(max(errors(twins.space(metric, n), device))) < bound
