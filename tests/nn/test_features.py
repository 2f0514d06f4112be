"""Feature maps against their definitions, and their combined gradients against autograd."""

import math

import numpy as np
import pytest
import torch
from scipy import linalg, optimize

import geomnn as gm
from geomnn import nn
from tests.helpers import largest, seeded, tensor
from tests.zoo import label, normal, rounded, twin

BALL, SHEET, SPD3, FLAT = gm.PoincareBall(5, -0.7), gm.Hyperboloid(3, -2.0), gm.SPD(3), gm.Euclidean(3)
SYMMETRIC = [BALL, SHEET, SPD3, gm.SPD(4), FLAT, gm.PoincareBall(2, -1e-8)]
CONSTANT = [BALL, SHEET, FLAT, gm.Sphere(3, 2.0), gm.SPDLogEuclidean(2)]
SEARCHED = [gm.SPD(2), gm.Product(gm.PoincareBall(2), gm.Sphere(1))]
MAKERS = {
    **{f"horospheres {label(m)}": lambda m=m: nn.Horospheres(m, 3) for m in SYMMETRIC},
    **{f"waves {label(m)}": lambda m=m: nn.LaplaceEigenfunctions(m, 3) for m in (BALL, SPD3)},
    **{f"planes {label(m)}": lambda m=m: nn.PseudoHyperplanes(m, 3) for m in CONSTANT},
    **{f"discs {label(m)}": lambda m=m: nn.PseudoHyperplanes(m, 3, radius=0.5) for m in (*CONSTANT, *SEARCHED)},
    **{f"eigenvalues {m}": lambda m=m: nn.Eigenvalues(m) for m in (SPD3, gm.SPDLogEuclidean(4))},
    "learnt curvature": lambda: nn.Horospheres(gm.PoincareBall(3, -0.4, learnable=True), 3),
    "hyperplanes": lambda: nn.Hyperplanes(FLAT, 4),
    "unsigned hyperplanes": lambda: nn.Hyperplanes(FLAT, 4, signed=False),
    "own": lambda: nn.FeatureMap(gm.Sphere(2), torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh())),
}


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize("name", MAKERS)
def test_the_combination_is_the_gradient_and_has_the_right_derivatives(name, device):
    features = MAKERS[name]().double().to(device)
    manifold, generator = features.manifold, seeded()
    x = manifold.sample(4, generator=generator, device=device).unflatten(0, (2, 2))
    a, move = normal(generator, 2, 2, features.size).to(device), normal(generator, *x.shape).to(device)
    move = manifold.project_tangent(x, move).detach()
    values, combine = features.linearize(x)
    ends = [features(manifold.exp(x, step * move)) for step in (-1e-5, 1e-5)]
    assert largest(values - features(x)) < 1e-13
    assert largest(manifold.inner(x, combine(a), move) - ((ends[1] - ends[0]) / 2e-5 * a).sum(-1)) < 1e-6

    parameters = list(features.parameters())
    starts, changes = [p.detach().clone() for p in parameters], [torch.randn_like(p) for p in parameters]

    def height(time):
        values, combine = features.linearize(manifold.exp(x, time * move))
        return (combine(a * values.cos()) * move).sum()

    def moved(time):
        for parameter, start, change in zip(parameters, starts, changes, strict=True):
            parameter.data = start + time * change
        return height(time).item()

    time = x.new_zeros((), requires_grad=True)
    slope, *slopes = torch.autograd.grad(height(time), [time, *parameters])
    slope = slope + sum((part * change).sum() for part, change in zip(slopes, changes, strict=True))
    assert slope.item() == pytest.approx((moved(1e-5) - moved(-1e-5)) / 2e-5, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("gradient", ["riemannian", "coordinate"])
def test_fields_work_without_autograd_and_in_float32(name, gradient, device):
    field = nn.InducedField(MAKERS[name](), gradient=gradient).to(device)
    x = field.manifold.sample(3, generator=seeded(), device=device, dtype=torch.float32)
    expected = field(x)
    assert expected.dtype == torch.float32
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert largest(field(x.clone()) - expected) <= 1e-6 * largest(expected)
    assert largest(field.double()(x.double()) - expected) < 1e-5 * largest(expected)


@pytest.mark.parametrize("space", SYMMETRIC, ids=label)
def test_horospheres_are_the_bias_less_the_composite_distance(space):
    features, x = nn.Horospheres(space, 2), space.sample(1, generator=seeded())[0]
    expected = rounded([twin(space).composite_distance(x, u) for u in features.boundary().detach()]).flatten()
    space.check_boundary(features.boundary())
    assert largest(features(x) - (features.bias - expected)) < 1e-11


@pytest.mark.parametrize(("dtype", "gap"), [(torch.float32, 1e-3), (torch.float64, 1e-9)], ids=str)
def test_horospheres_stay_accurate_beside_their_boundary_points(dtype, gap, device):
    ball, eps = gm.PoincareBall(16), torch.finfo(dtype).eps
    features = nn.Horospheres(ball, 20).to(device)
    u = features.boundary().detach()
    x = ((1 - gap) * u + 0.1 * gap * normal(seeded(), 20, 16).to(device) / 4).to(dtype)
    y = x.double().requires_grad_()
    expected = torch.log(((y[:, None] - u) ** 2).sum(-1) / (1 - (y**2).sum(-1, keepdim=True)))
    gradient = (1 - (y**2).sum(-1, keepdim=True)) ** 2 / 4 * torch.autograd.grad(expected.diagonal().sum(), y)[0]
    values, combine = features.linearize(x)
    assert largest(values - features.bias - expected) < max(32 * eps, 1e-15 / gap)
    assert largest(combine(torch.eye(20).to(x)) - gradient) < 8 * eps / gap * largest(gradient)


def test_waves_are_eigenfunctions_of_the_laplacian():
    features, x = nn.LaplaceEigenfunctions(BALL, 4).double(), BALL.sample(1, generator=seeded())[0]
    steps = 1e-3 * torch.cat([torch.eye(5), -torch.eye(5)]).double()
    laplacian = (features(BALL.normal_point(x, steps)) - features(x)).sum(0) / 1e-6
    assert largest(laplacian + (features.frequencies[:, 0] ** 2 + 0.7 * 2**2) * features(x)) < 1e-4


def test_eigenvalues_descend_and_have_finite_gradients_at_ties():
    x = torch.cat([SPD3.sample(2, generator=seeded()), torch.diag_embed(tensor([[1, 1, 1], [2, 5, 2]]))])
    field = nn.InducedField(nn.Eigenvalues(SPD3))
    assert largest(field.features(x) - tensor(np.linalg.eigvalsh(x)).flip(-1)) < 1e-14
    assert largest(field(x.requires_grad_()) - x @ x @ x) < 1e-12
    assert largest(torch.autograd.grad(field(x).sum(), x)[0][2] - 3) < 1e-14
    learnt = nn.InducedField(field.features, lambda values: values)
    assert largest(learnt(x) - x @ x @ x) < 1e-12
    assert torch.autograd.grad(learnt(x).sum() + field.features(x).sum(), x)[0].isfinite().all()


def test_eigenvalues_that_tie_up_to_float32_rounding_do_not_blow_up_the_gradient():
    frames, field = normal(seeded(), 16, 6, 2), nn.InducedField(nn.Eigenvalues(gm.SPD(6)), hidden=16)
    x = (frames @ frames.mT + 0.1 * torch.eye(6)).requires_grad_()
    wide, narrow = (torch.autograd.grad(field(x.to(dtype)).sum(), x)[0] for dtype in (torch.float64, torch.float32))
    assert largest(narrow) < 3 * largest(wide)


@pytest.mark.parametrize("manifold", [*CONSTANT, *SEARCHED], ids=label)
@pytest.mark.parametrize("radius", [0.3, 1.5])
def test_pseudo_hyperplane_distance_is_the_least_over_the_surface(manifold, radius):
    features = nn.PseudoHyperplanes(manifold, 1, radius=radius)
    x, (p, v) = manifold.sample(1, radius=1.2, generator=seeded(3))[0], (part[0].detach() for part in features.planes())
    axes = manifold.log(p, manifold.normal_point(p, 0.1 * torch.eye(manifold.dim).double())) / 0.1
    basis = tensor(linalg.null_space(manifold.inner(p, axes, v)[None].numpy()))

    def distance(w):
        return float(manifold.dist(x, manifold.normal_point(p, basis @ tensor(w))))

    inside = {"type": "ineq", "fun": lambda w: radius**2 - w @ w}
    best = optimize.minimize(distance, np.zeros(manifold.dim - 1), constraints=inside, tol=1e-12)
    assert features(x).item() == pytest.approx(best.fun, abs=1e-7)


def test_pseudo_hyperplanes_of_the_ball_are_its_signed_hyperplanes():
    ball = gm.PoincareBall(3)
    features, x = nn.PseudoHyperplanes(ball, 4), ball.sample(1, radius=3, generator=seeded())[0]
    p, v = (part.detach() for part in features.planes())
    moved = rounded([twin(ball).mobius_add(-point, x) for point in p])
    expected = torch.asinh(2 * (moved * v).sum(-1) / ((1 - (moved**2).sum(-1)) * v.norm(dim=-1)))
    assert largest(features(x) - expected) < 1e-13


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Horospheres(gm.Sphere(2), 3), "SymmetricSpace"),
        (lambda: nn.Horospheres(BALL, 0), "count"),
        (lambda: nn.Hyperplanes(BALL, 3), "PseudoHyperplanes serve"),
        (lambda: nn.Eigenvalues(BALL), "SPD"),
        (lambda: nn.PseudoHyperplanes(SPD3, 3), "finite radius"),
        (lambda: nn.PseudoHyperplanes(BALL, 3, radius=-math.inf), "radius"),
        (lambda: nn.FeatureMap(FLAT, lambda x: x.sum(-1))(torch.ones(4, 3)), r"\(..., size\)"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize("n", [2, 4])
def test_the_eigenvalues_field_has_the_derivatives_of_eigh_by_every_route(n):
    features, x = nn.Eigenvalues(gm.SPD(n)), gm.SPD(n).sample(1, generator=seeded())[0]
    move, weights = normal(seeded(1), 2, n, n)

    def ours(time):
        values, combine = features.linearize(x + time * (move + move.T))
        return (combine(values.sin()) * weights).sum()

    def by_eigh(time):
        values, vectors = torch.linalg.eigh(x + time * (move + move.T))
        return ((vectors * values**2 * values.sin()) @ vectors.T * weights).sum()

    forward, reverse, zero = torch.func.jacfwd, torch.func.jacrev, tensor(0.0)
    second, third = reverse(reverse(by_eigh))(zero), reverse(reverse(reverse(by_eigh)))(zero)
    for outer, inner in ((forward, forward), (forward, reverse), (reverse, forward), (reverse, reverse)):
        assert outer(inner(ours))(zero).item() == pytest.approx(second.item(), rel=1e-10)
    assert reverse(reverse(reverse(ours)))(zero).item() == pytest.approx(third.item(), rel=1e-10)
