"""The composite distance of every family of spaces, against the distance and the geodesics of its exact twin."""

import mpmath
import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import BACKGROUND, BUSEMANN, FLOAT64, HOLDS, LAPLACE, OURS, RIDGELET, claim
from verify.rresnet.references import precise, relative_error

from .complex_spaces import adjoint, joined, pairs

SPACES = {
    **{f"R^{n}": ("Euclidean", n) for n in (2, 3)},
    **{f"H^{n}": ("PoincareBall", n) for n in range(2, 9)},
    **{f"CH^{n}": ("ComplexBall", n) for n in (2, 3, 8)},
    **{f"SPD({n})": ("SPD", n) for n in (2, 3, 4)},
    **{f"{family}({n})": (family, n) for family in ("HPD", "Siegel") for n in (2, 3)},
}
# The velocity at the origin that points towards u, with the components h in the flat that u determines.
VELOCITIES = {
    "Euclidean": lambda h, u: h * u,
    "PoincareBall": lambda h, u: h * u / 2,
    "ComplexBall": lambda h, u: h * u,
    "SPD": lambda h, u: 2 * u.T * h @ u,
    "HPD": lambda h, u: pairs(2 * adjoint(joined(u)) * h @ joined(u)),
    "Siegel": lambda h, u: pairs(1j * adjoint(joined(u)) * h @ joined(u).conj()),
}
# Distances between horospheres whose <x,u> differ by one.
SPACINGS = {"SPD": 2, "HPD": 2}
STEP = 2.0**-40


def setting(name, digits):
    """The space, its twin, a point within distance 1 of the origin, a boundary point and the generator of those."""
    family, n = SPACES[name]
    space, generator = getattr(gm, family)(n), torch.Generator().manual_seed(0)
    direction = torch.randn(space.dim, dtype=torch.float64, generator=generator)
    x = space.normal_point(space.origin(), 0.9 * direction / direction.norm())
    return (
        space,
        getattr(exact, family)(n, digits=digits),
        x,
        space.boundary.sample(1, generator=generator)[0],
        generator,
    )


def tangents(twin, x, count, generator):
    return [twin.project_tangent(x, torch.randn(x.shape, dtype=x.dtype, generator=generator)) for _ in range(count)]


def heights_along(twin, x, u, v):
    """``<., u>`` one step ahead of ``x`` and one step behind, on the geodesic with the velocity ``v``."""
    return [twin.composite_distance(twin.exp(x, sign * STEP * v), u) for sign in (1, -1)]


@claim(
    RIDGELET,
    "Composite distance",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    column=BUSEMANN,
    sample="one random point and boundary point on each space, and as many rays as its rank",
)
@pytest.mark.parametrize("name", SPACES)
def test_composite_distance_is_the_busemann_limit(name, bound, measured, device):
    r"""On every family of spaces, our $\langle x,u\rangle$ is Busemann's limit of $t - d(x, \mathrm{ray}(t))$, along
    the rays towards $u$.

    In a higher rank a ray gives one component of $\langle x,u\rangle$, and on SPD and HPD matrices twice that. The
    limit is taken from the squared distance at two times, in 300 digits: that is a quadratic in $t$, up to a term below
    $\exp(-40)$.
    """
    space, twin, x, u, _ = setting(name, 300)
    family, rank = SPACES[name][0], space.rank
    found = space.composite_distance(x.to(device), u.to(device)).cpu().numpy()
    # Independent directions of the positive chamber, on which every root is a half or more.
    for direction in np.arange(1.0, rank + 1) + np.tri(rank).T * (rank > 1):
        v = VELOCITIES[family](direction / SPACINGS.get(family, 1), u.numpy())
        v, origin = twin.project_tangent(twin.origin(), v), twin.origin()
        with mpmath.workdps(300):
            speed = twin.inner(origin, v, v)
            first, second = (twin.sqdist(x, twin.exp(origin, t * v)) - speed * t**2 for t in (48, 49))
            limit = (first - second) / (2 * mpmath.sqrt(speed))
        component = SPACINGS.get(family, 1) * found @ direction / np.linalg.norm(direction)
        assert measured(abs(component - float(limit)), space=name) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=BACKGROUND,
    column=LAPLACE,
    sample="one random point, boundary point and frequency on each space",
)
@pytest.mark.parametrize("name", SPACES)
def test_plane_waves_are_laplace_eigenfunctions(name, bound, measured):
    r"""On every family of spaces, $\exp((i \lambda + \varrho) \cdot \langle x,u\rangle)$ with our $\varrho$ has our
    Laplace eigenvalue.

    The Laplacian is the sum of the second differences along orthonormal geodesics, with the step $10^{-12}$, in 50
    digits.
    """
    space, twin, x, u, generator = setting(name, 50)
    lam = 1 + torch.rand(space.rank, dtype=torch.float64, generator=generator)
    with mpmath.workdps(50):
        exponent, here = 1j * precise(lam) + precise(space.varrho), twin.composite_distance(x, u)
        frame, laplacian = [], 0
        for v in tangents(twin, x, space.dim, generator):
            v = v - sum(axis * twin.inner(x, axis, v) for axis in frame)
            frame.append(v / mpmath.sqrt(twin.inner(x, v, v)))
            waves = [mpmath.exp(exponent @ (height - here)) for height in heights_along(twin, x, u, frame[-1])]
            laplacian += (sum(waves) - 2) / STEP**2
        assert measured(float(abs(laplacian / space.laplace_eigenvalue(lam).item() - 1)), space=name) <= bound


@claim(
    RIDGELET,
    "Composite distance",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random point, boundary point and tangent vector on each space",
)
@pytest.mark.parametrize("name", ["CH^2", "HPD(2)", "HPD(3)", "Siegel(2)"])
def test_horosphere_features_of_complex_spaces(name, bound, measured, device):
    r"""On $\mathbb{CH}^2$, HPD(2), HPD(3) and Siegel(2), our horosphere features are $-\langle x,u\rangle$, and come
    with their gradients.
    """
    space, twin, x, u, generator = setting(name, 50)
    weights, (v,) = 1 + torch.arange(space.rank).double(), tangents(twin, x, 1, generator)
    features, gradient = space.busemann(
        x[None].to(device), u[None].to(device), weights.new_zeros(space.rank).to(device)
    )
    with mpmath.workdps(50):
        assert measured(float(relative_error(features[0], -twin.composite_distance(x, u)))) <= bound
        ahead, behind = heights_along(twin, x, u, v)
        slope = precise(weights) @ (behind - ahead) / (2 * STEP)
        found = twin.inner(x, gradient(weights[None].to(device))[0].cpu(), v)
        assert measured(float(abs(found / slope - 1))) <= bound
