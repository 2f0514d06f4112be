"""Networks with so many boundary points that their coefficients are interpolated, and SPD(3)."""

import copy
import dataclasses
import functools
import math
import pickle

import pytest
import torch
from scipy import special

import geomnn as gm
from geomnn.harmonic import _interpolative_decomposition
from geomnn.nn import _quadrature
from geomnn.ridgelet import _measure
from tests.helpers import DISK, SPD2, at_distance, ball_points, largest, neuron_sum, on_disk, on_spd, seeded, tensor

H3, SPD3 = gm.Hyperboloid(3, -0.5), gm.SPD(3)
BUMPS = gm.targets.bump(H3, 4, H3.sample(1, generator=seeded(1))[0]) - gm.targets.bump(H3, 6) * 0.6j
PEAK = tensor([[1.2, 0.1, 0.0], [0.1, 0.9, -0.2], [0.0, -0.2, 1.1]])
WISHART = gm.targets.wishart(SPD3, 3, PEAK)
CASES = {
    "disk": (DISK, on_disk, "tanh", 1e-10, 1100),
    "disk, relu": (DISK, on_disk, "relu", 1e-4, 1100),
    "spd": (SPD2, gm.targets.wishart(SPD2, 3, [[1.2, 0.3], [0.3, 0.9]]), "gaussian", 1e-3, 1000),
    "complex on H3": (H3, BUMPS, "softplus", 1e-7, 48),
}


@functools.cache
def built(name, device):
    """A result, and the same on a boundary rule long enough for interpolation."""
    space, f, activation, tol, boundary = CASES[name]
    options = {"activation": activation, "tol": tol, "device": device}
    plain = gm.reconstruct(space, f, radius=0.7, center=space.sample(1, radius=0.4, generator=seeded(2))[0], **options)
    return gm.reconstruct(space, f, grid=dataclasses.replace(plain.grid, boundary=boundary), **options)


def stored(network):
    return sum(part.numel() for part in network.state_dict().values())


@pytest.mark.parametrize("name", CASES)
def test_a_mixed_network_meets_f_and_is_the_sum_of_its_neurons(name, device):
    result, f = built(name, device), CASES[name][1]
    net, center = result.network, result.network.center.cpu()
    x = ball_points(net.space, 0.7, center, count=200)
    assert stored(net) < net.width / 5
    assert largest(net(x) - f(x)) <= result.tol
    x = torch.cat([at_distance(net.space, 1, distance, center) for distance in (0.3, 0.7, 2)])
    assert largest(net(x) - neuron_sum(net, x)) <= 1e-13 * float(net.neurons()[3].abs().sum())


def test_mixed_coefficients_are_values_of_the_ridgelet_transform(device):
    """Along one scale the quadrature weight is constant, so the coefficients are one multiple of R."""
    result = gm.reconstruct(
        DISK, on_disk, activation="gaussian", tol=1e-3, grid=gm.Grid(boundary=1200, scale_step=0.3), device=device
    )
    a, u, b, c = result.network.neurons()
    row = (a == a.unique()[8])[:, 0].nonzero()[::97, 0]
    values = gm.ridgelet_transform(DISK, on_disk, result.rho, device=device)(a[row], u[row], b[row])
    assert largest(c[row] - values * (c[row] @ values / (values @ values))) < 1e-3 * largest(c[row])


def test_a_mixed_network_is_copied_saved_and_differentiated_like_any_other(device):
    net = built("disk", device).network
    x = ball_points(DISK, 0.9, net.center.cpu(), count=4).requires_grad_()
    blank = copy.deepcopy(net)
    for buffer in blank.buffers():
        buffer.zero_()
    blank.load_state_dict(net.state_dict())
    assert torch.equal(blank(x), net(x))
    assert torch.equal(pickle.loads(pickle.dumps(net))(x), net(x))
    assert largest(copy.deepcopy(net).float()(x.float()) - net(x)) < 1e-4
    fast, literal = (torch.autograd.grad(values.sum(), x)[0] for values in (net(x), neuron_sum(net, x)))
    assert largest(fast - literal) < 1e-10 * largest(literal)


def test_neurons_come_in_blocks_and_too_many_at_once_are_refused(device):
    net = built("disk", device).network
    for whole, *parts in zip(net.neurons(), net.neurons(slice(300)), net.neurons(slice(300, None)), strict=True):
        assert largest(torch.cat(parts) - whole) <= 1e-14 * largest(whole)
    grid = gm.Grid(boundary=3000, bias_step=0.02)
    R = gm.ridgelet_transform(DISK, gm.targets.bump(DISK), gm.GaussianDerivative(12, 1.5), tol=1e-3, device=device)
    wide = gm.synthesize(DISK, R, grid, activation="gaussian")
    assert wide.width > 1e8 > 100 * stored(wide)
    with pytest.raises(ValueError, match=r"GB.*neurons\(slice"):
        wide.neurons()


def test_a_network_too_wide_to_list_is_evaluated_exactly_in_pieces(monkeypatch, device):
    from geomnn.exact import _evaluate  # Here, so that the other tests do not need Arb.

    grid = gm.Grid(boundary=1000, scale_step=0.8, scale_max=2, bias_step=2, radius=0.3)
    f = gm.targets.bump(DISK, 2, [0.1, 0.2]) * (1 - 2j)
    R = gm.ridgelet_transform(DISK, f, gm.GaussianDerivative(4, 1.5), tol=1e-3, device=device)
    net, x = gm.synthesize(DISK, R, grid, activation="gaussian"), tensor([[0.1, -0.05]])
    expected = complex(neuron_sum(net, x)[0])
    monkeypatch.setattr(_quadrature, "MOST_STORED", net.width // 2)
    monkeypatch.setattr(_evaluate, "_MOST_LISTED", net.width // 2)
    monkeypatch.setattr(_evaluate, "_PIECE", net.width // 3)
    with pytest.raises(ValueError, match="would fill"):
        net.neurons()
    assert complex(gm.exact.evaluate(net, x[0], digits=20)) == pytest.approx(expected, rel=1e-12)


def test_a_mixing_matrix_past_its_limit_is_not_allocated(monkeypatch, device):
    f, grid = gm.targets.bump(DISK, 2, [0.1, 0.2]), gm.Grid(boundary=1000, scale_step=0.5, scale_max=4, radius=0.3)
    R = gm.ridgelet_transform(DISK, f, gm.GaussianDerivative(4, 1.5), tol=1e-6, device=device)
    mixed = gm.synthesize(DISK, R, grid, activation="gaussian")
    monkeypatch.setattr(_interpolative_decomposition, "_LARGEST_MIXING", 999)
    plain, x = gm.synthesize(DISK, R, grid, activation="gaussian"), ball_points(DISK, 0.3, count=10)
    assert stored(mixed) < plain.width <= stored(plain)
    assert largest(mixed(x) - plain(x)) < 1e-6


def test_a_success_is_confirmed_through_a_sketch_well_within_the_tolerance(monkeypatch, device):
    """A wavelet of low order on a small ball: a network that is planned for a coarse accuracy already meets tol."""
    slacks, sketch = [], gm.nn.QuadratureNetwork._sketch
    monkeypatch.setattr(_measure, "_MOST_WORK", 10_000)
    monkeypatch.setattr(
        gm.nn.QuadratureNetwork, "_sketch", lambda net, slack: slacks.append(slack) or sketch(net, slack)
    )
    target = gm.targets.bump(DISK, 4)
    result = gm.reconstruct(DISK, target, radius=0.05, tol=8e-4, activation="gaussian", device=device)
    assert result.converged
    assert slacks[-2] > result.tol / 3 > 2 * slacks[-1]


def test_a_narrow_beam_of_boundary_points_is_not_lost_between_the_samples(device):
    """Seen from a far centre, a second bump shows in few of the boundary points."""
    f = gm.targets.bump(DISK, 2) + gm.targets.bump(DISK, 3, [math.tanh(2.2), 0])
    result = gm.reconstruct(DISK, f, radius=5, tol=1e-4, activation="gaussian", device=device)
    x = ball_points(DISK, 0.2, tensor([math.tanh(2.2), 0]), count=100)
    assert stored(result.network) < result.network.width
    assert largest(result.network(x) - f(x)) < 1e-4


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_spd3_about_another_centre(activation, device):
    result = gm.reconstruct(SPD3, WISHART, center=PEAK, radius=0.3, tol=0.03, activation=activation, device=device)
    x = ball_points(SPD3, 0.3, PEAK, count=40)
    assert largest(result.network(x) - WISHART(x)) <= 1.3 * result.error < 0.03


def test_inversion_and_plancherel_on_spd3(device):
    """The squared norm is a multivariate gamma integral, in the volume 2^(3/2) det(x)^-2 dx."""
    fhat, x = gm.helgason_transform(SPD3, WISHART, tol=1e-3, device=device), at_distance(SPD3, 2, 0.3, PEAK)
    assert largest(fhat.invert(x) - WISHART(x)) < 1e-3
    square = 2**1.5 * math.exp(18 + special.multigammaln(6, 3)) / 6**18
    assert fhat.norm() ** 2 == pytest.approx(square, rel=1e-3)


def test_a_transform_that_does_not_broadcast_gives_the_same_network(device):
    bump = gm.targets.bump(DISK, 3, [0.3, 0.1])

    def by_rows(lam, u):
        return bump.transform(lam[:, :1], u[:, :2])

    def wrongly(lam, u):
        """On a table this has the right shape and the wrong values."""
        return bump.transform(lam, u / u[:, 0:2].norm(dim=1, keepdim=True))

    x = ball_points(DISK, 1, count=50)
    for transform in (by_rows, wrongly):
        result = gm.reconstruct(DISK, gm.Target(bump.f, transform), tol=1e-10, device=device)
        assert largest(result.network(x) - bump(x)) < 1e-10


def test_spaces_past_the_transforms_are_refused():
    with pytest.raises(NotImplementedError, match=r"SPD\(n=3\) has 6; give its transform with geomnn.Target"):
        gm.reconstruct(SPD3, WISHART.f)
    with pytest.raises(NotImplementedError, match=r"not on SPD\(n=4\)"):
        gm.reconstruct(gm.SPD(4), on_spd)
    with pytest.raises(ValueError, match=r"about [\d.]+e\+\d+ neurons"):
        gm.reconstruct(SPD3, WISHART, tol=1e-9)
