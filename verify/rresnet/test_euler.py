"""How the construction is related to neural ODEs on manifolds."""

import numpy as np
import pytest
import torch
from scipy.linalg import expm

import geomnn as gm
from verify.claims import FLOAT64, HOLDS_IF, RRESNET, claim

ROTATION = np.array([[0.0, -1.0, 0.5], [1.0, 0.0, -0.25], [-0.5, 0.25, 0.0]])
SHEAR = np.array([[0.25, 0.5], [0.0, -0.25]])
CONGRUENCE = np.kron(SHEAR, np.eye(2)) + np.kron(np.eye(2), SHEAR)
# Each matrix A makes x' = Ax tangent to its manifold, so the flow is expm(A) x whatever the metric.
LINEAR_FLOWS = {
    "sphere": (gm.Sphere(2), ROTATION, [0.6, 0.0, 0.8]),
    "ball": (gm.PoincareBall(3), ROTATION, [0.5, 0.0, 0.25]),
    "affine-invariant": (gm.SPD(2), CONGRUENCE, [[2.0, 0.5], [0.5, 1.0]]),
}
DEPTHS = np.array([32, 64, 128, 256])


@claim(
    RRESNET,
    "Section 2.1",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=5e-2,
    sample="one linear field on each of the three spaces, from one point, at 4 depths",
)
@pytest.mark.parametrize("name", LINEAR_FLOWS)
def test_deep_networks_approach_a_flow_with_order_one(name, device, bound, measured):
    """A network of $m$ layers with the field $v/m$ gives the flow of $x' = v(x)$, if $m$ grows without bound. The order
    is 1.

    A finite network of these layers is the geodesic Euler scheme. For linear fields on the sphere, the ball and
    affine-invariant SPD(2), 256 layers still miss the flow by more than $10^{-4}$. The bound is on the order, at each
    doubling from 32 layers to 256.
    """
    manifold, generator, start = LINEAR_FLOWS[name]
    flow = expm(generator) @ np.ravel(start)

    def error(depth):
        net = torch.nn.Linear(len(flow), len(flow), bias=False)
        net.weight = torch.nn.Parameter(torch.tensor(generator / depth))
        model = gm.nn.RResNet([gm.nn.EmbeddedField(manifold, net)] * depth).to(device)
        end = model(torch.tensor([start], dtype=torch.float64, device=device))
        return np.linalg.norm(end.numpy(force=True).ravel() - flow)

    errors = np.array([error(depth) for depth in DEPTHS])
    assert measured(np.abs(np.log2(errors[:-1] / errors[1:]) - 1).max()) < bound
    assert errors[-1] > 1e-4
