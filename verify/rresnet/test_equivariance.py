"""An induced layer is built from the geometry alone, so isometries carry it along."""

import numpy as np
import pytest
import torch

from verify.claims import BACKGROUND, FLOAT64, HOLDS_IF, RRESNET, claim
from verify.rresnet import twins
from verify.rresnet.references import precise


def ball_isometry():
    """A rotation and then a Möbius translation of the ball of curvature -1, which acts on its rim by one formula."""
    on, shift = twins.space("PoincareBall", 3, -1.0), precise([0.5, -0.25, 0.125])
    rotation = precise([[3, 4, 0], [0, 0, 5], [4, -3, 0]]) / 5

    def move_normal(u):
        u = rotation @ precise(u)
        return shift + (u + shift) * (1 - shift @ shift) / ((u + shift) @ (u + shift))

    return on, lambda x: on.reference.mobius_add(shift, rotation @ precise(x)), move_normal


def spd_isometry():
    """The congruence by g. It takes the flag u to the rows of u g⁻¹, made orthonormal in their order."""
    on, g = twins.space("SPD", 3), np.array([[1.5, 0.5, 0], [-0.25, 1, 0.5], [0.5, 0, 0.75]])
    return on, lambda x: on.reference.congruence(g, x), lambda u: np.linalg.qr(np.linalg.solve(g.T, u.T)).Q.T


def rounded(rows):
    return torch.tensor(np.array(rows, dtype=float))


@claim(
    RRESNET,
    "Section 4.2",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample="one isometry and one random layer of 3 horospheres, at 4 random points of each space",
)
@pytest.mark.parametrize("isometry", [ball_isometry, spd_isometry])
def test_horosphere_layers_commute_with_isometries(isometry, device, bound, measured):
    """A horosphere layer on the ball or SPD(3) commutes with an isometry, if its horospheres move too and its gradient
    is Riemannian.

    The paper implies this and does not state it. Left in place, the horospheres give outputs that are more than 1% off.
    Moved, but with the bare transposed Jacobian, the two sides also differ by more than 1%.
    """
    on, move, move_normal = isometry()
    normals, offsets = twins.boundary_points(on, 3), torch.randn(3, on.manifold.rank, dtype=torch.float64)
    new_normals = rounded([move_normal(u) for u in normals.numpy()])
    # For an isometry g, <gx,gu> = <x,u> + <go,gu>.
    shifts = rounded([on.reference.composite_distance(move(on.reference.origin()), u) for u in new_normals])
    before, after = twins.horospheres(on, normals, offsets), twins.horospheres(on, new_normals, offsets + shifts)
    net, points = twins.perceptron(offsets.numel(), scale=0.25), on.manifold.sample(4)
    moved = rounded([move(x) for x in points])

    def layer(features, x, **options):
        return twins.induced(on, features, net, **options).module.to(device).step(x.to(device))

    reference = twins.network(on, [twins.induced(on, before, net)]).reference
    expected = [reference(x) for x in precise(points)]
    assert measured(twins.largest_error(layer(after, moved), move, expected)) < bound
    assert twins.largest_error(layer(before, moved), move, expected) > 0.01
    bare = layer(before, points, gradient="coordinate")
    assert twins.largest_error(layer(after, moved, gradient="coordinate"), move, bare) > 0.01
