"""The reconstruction formula past float64. The sums are unnormalised; the scalar and f(x) are separate integrals."""

import mpmath
import pytest

import geomnn as gm
from geomnn import exact
from verify.claims import CASE, FLOAT64, HOLDS, OURS, RIDGELET, claim, digits

DISK, SPD2 = gm.PoincareBall(2), gm.SPD(2)
# For each space: a heat kernel's centre, and a point. Neither is the origin, and no geodesic holds all three.
PLACES = {
    "disk": (DISK, [0.3, -0.2], [-0.05, 0.15]),
    "spd": (SPD2, [[1.5, 0.4], [0.4, 0.8]], [[0.9, -0.1], [-0.1, 1.7]]),
}


def relative_residual(terms, x, activation, count):
    """|S[R[f]](x) / (((σ,ρ)) f(x)) - 1|, for the sum f of the terms."""
    result = exact.reconstruct_at(terms, x, count, activation=activation)
    with mpmath.workdps(count + 15):
        scalar = exact.pairing(activation, result.order, result.width, terms[0].space.rank, digits=count + 10)
        return abs(result.value / (scalar * sum(f(x, count + 10) for f in terms)) - 1)


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=digits(30),
    bound=1e-30,
    role=CASE,
    headline=True,
    sample="one or two off-centre heat kernels, at the one point $(-0.05, 0.15)$",
)
@pytest.mark.parametrize("activation", ["gaussian", "tanh"])
def test_thirty_digits_on_the_disk(activation, bound, measured):
    r"""At a point of the disk, $S[R[f;\rho]]$ and $((\sigma,\rho)) f$ agree to 30 digits, for a Gaussian or tanh
    $\sigma$.

    $f$ is an off-centre heat kernel of time $1/2$; for the Gaussian, a second one about another centre is subtracted.
    The left side is a sum of neurons in Arb, and $f(x)$ is McKean's integral.
    """
    space, center, x = PLACES["disk"]
    terms = [exact.HeatKernel(space, 0.5, center)]
    if activation == "gaussian":
        terms.append(exact.HeatKernel(space, 0.2, [-0.1, 0.5], weight=-0.25))
    assert measured(relative_residual(terms, x, activation, 30)) <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=digits(20),
    bound=1e-20,
    role=CASE,
    sample=(
        "one off-centre heat kernel, at the one point "
        r"$\bigl(\begin{smallmatrix} 0.9 & -0.1 \cr -0.1 & 1.7 \end{smallmatrix}\bigr)$"
    ),
)
def test_twenty_digits_on_spd(bound, measured):
    r"""At a point of SPD(2), $S[R[f;\rho]]$ and $((\sigma,\rho)) f$ agree to 20 digits, for a Gaussian $\sigma$.

    $f$ is an off-centre heat kernel of time $1/2$. The left side is a sum of neurons in Arb, and $f(x)$ is McKean's
    integral times a normal density in $\log \det x$.
    """
    space, center, x = PLACES["spd"]
    assert measured(relative_residual([exact.HeatKernel(space, 0.5, center)], x, "gaussian", 20)) <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="an off-centre heat kernel on each space, at 2 points within distance 1 of the origin",
)
@pytest.mark.parametrize(("name", "activation", "tol"), [("disk", "tanh", 1e-13), ("spd", "gaussian", 1e-8)])
def test_the_constructed_network_is_a_true_sum_of_neurons(name, activation, tol, bound, measured, device):
    """The float64 weights of a constructed network, taken as exact, define the function that torch computes, and it
    meets $f$: the agreement owes nothing to rounding.

    Summed neuron by neuron to 50 digits at two points, the network is within the bound of torch's value. It is within
    $10^{-13}$ of a heat kernel on the disk, and within $10^{-8}$ of one on SPD(2), which are the tolerances that it was
    built to.
    """
    space, center, x = PLACES[name]
    target = gm.targets.heat_kernel(space, 0.5, center)
    net = gm.reconstruct(space, target, radius=1.0, tol=tol, activation=activation, device=device).network
    points = [x, center]
    values = exact.evaluate(net, points, digits=50)
    for point, value, computed in zip(points, values, net(points).tolist(), strict=True):
        assert measured(abs(value - computed)) <= bound
        assert abs(value - exact.HeatKernel(space, 0.5, center)(point)) <= tol
