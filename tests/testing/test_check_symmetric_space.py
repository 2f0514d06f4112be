"""``check_symmetric_space`` passes every built-in space and one written from outside, and catches planted faults."""

import pytest
import torch

import geomnn as gm
from geomnn.manifolds import HopfHarmonics as Hopf
from tests.helpers import DISK, SPD2
from tests.own_spaces import Bidisk, Torus

SPACES = [
    gm.PoincareBall(1),
    gm.PoincareBall(2, -70.0, learnable=True),
    gm.PoincareBall(3, -0.3),
    gm.PoincareBall(20),
    gm.Hyperboloid(4, -2.0),
    gm.Euclidean(1),
    gm.Euclidean(3),
    *map(gm.SPD, (1, 2, 3, 6)),
    *map(gm.ComplexBall, (1, 2, 5)),
    *map(gm.HPD, (1, 2, 3, 4)),
    *map(gm.Siegel, (1, 2, 3, 4)),
    gm.Product(DISK, DISK),
    gm.Product(gm.Euclidean(1), gm.ComplexBall(2)),
    gm.Product(SPD2, gm.Product(DISK, gm.Euclidean(2))),
    Bidisk(),
]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_a_sound_space_passes(space):
    gm.testing.check_symmetric_space(space)


def complex_plane(**attributes):
    space = gm.ComplexBall(2)
    vars(space).update(attributes)
    return space


def bidisk(**members):
    return type("Faulty", (Bidisk,), members)()


def torus(**members):
    return bidisk(boundary=type("Faulty", (Torus,), members)())


def changed(owner, name, change):
    """A method whose result goes through ``change``, which also sees its arguments."""
    return {name: lambda self, *given, **options: change(getattr(owner, name)(self, *given, **options), *given)}


def tilted(rule, resolution):
    nodes, weights = rule
    return nodes, weights * (1 + 1e-4 * nodes[:, 0, 0])


def rippled(rule, resolution):
    """Right for a point near the origin, which sees low angular frequencies alone."""
    nodes, weights = rule
    weights = weights * (1 + 0.3 * torch.cos(8 * torch.atan2(nodes[:, 0, 1], nodes[:, 0, 0])))
    return nodes, weights / weights.sum()


class Learnt(Bidisk):
    """The metric is ``scale^2`` times the bidisk's. It lacks a ``varrho`` that has a gradient."""

    horospherical_chart = gm.SymmetricSpace.horospherical_chart

    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(1.5, dtype=torch.float64))

    @property
    def roots(self):
        return gm.RootSystem(torch.eye(2) / self.scale.detach()[None], [1, 1])

    def inner(self, x, u, v):
        return self.scale**2 * super().inner(x, u, v)

    def composite_distance(self, x, u):
        return self.scale * super().composite_distance(x, u)

    def radial_coordinates(self, x):
        return self.scale * super().radial_coordinates(x)


class LearntWithVarrho(Learnt):
    @property
    def varrho(self):
        return (0.5 / self.scale).expand(2)


def test_a_learnt_curvature_is_checked_and_results_keep_its_value():
    space = LearntWithVarrho()
    gm.testing.check_symmetric_space(space)
    x = space.sample(5, radius=0.3)
    network = gm.approximate(space, lambda x: x[:, 0, 0], radius=0.3, width=4, method="random").network
    before = network(x)
    space.scale.data += 1
    assert torch.equal(network(x), before)
    with pytest.raises(ValueError, match="requires a gradient"):
        gm.RootSystem(1 / space.scale.view(1, 1), [1])


def mixed(heights, x, u):
    return heights @ torch.tensor([[0.6, 0.8], [-0.8, 0.6]], dtype=torch.float64).to(heights)


FAULTS = {
    "a root too long": (lambda: bidisk(roots=gm.RootSystem([[1, 0], [0, 1.0001]], [1, 1])), "roots: they give the"),
    "a multiplicity": (lambda: bidisk(roots=gm.RootSystem([[1, 0], [0, 1]], [1, 2])), "roots: .* add up to 5"),
    "a negative root": (lambda: bidisk(roots=gm.RootSystem([[1, 0], [0, -1]], [1, 1])), "roots: they give the"),
    "other roots with the same varrho and dim": (
        lambda: complex_plane(roots=gm.RootSystem([[4 / 3]], [3])),
        "roots: they give the",
    ),
    "no roots": (lambda: bidisk(roots=None), "must set roots"),
    "a negative density": (lambda: bidisk(**changed(Bidisk, "plancherel", lambda p, lam: -p)), "plancherel: off"),
    "a wrong varrho": (lambda: bidisk(varrho=torch.ones(2, dtype=torch.float64)), "varrho: off"),
    "weights too large": (
        lambda: torus(**changed(Torus, "rule", lambda rule, _: (rule[0], 1.000001 * rule[1]))),
        "boundary rule: the weights add up",
    ),
    "uneven weights": (lambda: torus(**changed(Torus, "rule", tilted)), "boundary rule: the Poisson kernel"),
    "rippled weights": (lambda: torus(**changed(Torus, "rule", rippled)), "boundary rule: the Poisson kernel"),
    "weights wrong at odd resolutions": (
        lambda: torus(**changed(Torus, "rule", lambda rule, n: tilted(rule, n) if n % 2 else rule)),
        "boundary rule: the Poisson kernel",
    ),
    "a rule that runs out": (
        lambda: torus(rule=lambda self, n: Torus.rule(self, min(n, 8)), rule_size=lambda self, n: min(n, 8) ** 2),
        "rule_size must grow",
    ),
    "a clamped composite distance": (
        lambda: bidisk(**changed(Bidisk, "composite_distance", lambda h, x, u: h.clamp(-3, 3))),
        "composite distance: it is linear",
    ),
    "a detached boundary point": (
        lambda: bidisk(composite_distance=lambda self, x, u: Bidisk.composite_distance(self, x, u.detach())),
        "the gradient of <x,u> in u",
    ),
    "a folded chart": (
        lambda: bidisk(horospherical_chart=lambda self, h, o, u: Bidisk.horospherical_chart(self, h, o.abs(), u)),
        "opposite offsets",
    ),
    "a varrho without its gradient": (Learnt, "learnt curvature: .* override varrho"),
    "a wrong size": (lambda: torus(rule_size=lambda self, resolution: resolution**2 + 1), "rule_size must count"),
    "uneven draws": (lambda: torus(**changed(Torus, "sample", lambda u, n: u.abs())), "not uniform"),
    "the flags for a torus": (lambda: bidisk(boundary=gm.manifolds.FlagBoundary(2)), "boundary.dim must be"),
    "a stretched composite distance": (
        lambda: bidisk(**changed(Bidisk, "composite_distance", lambda h, x, u: 1.000001 * h)),
        "composite distance: .* orthonormal gradients",
    ),
    "a shifted composite distance": (
        lambda: bidisk(**changed(Bidisk, "composite_distance", lambda h, x, u: h + 1e-6)),
        "composite distance: it is zero at the origin",
    ),
    "the sign of the composite distance": (
        lambda: bidisk(**changed(Bidisk, "composite_distance", lambda h, x, u: -h)),
        "roots: they give the",
    ),
    "a rotated composite distance": (lambda: bidisk(**changed(Bidisk, "composite_distance", mixed)), "roots: they"),
    "a boundary that stays put": (
        lambda: bidisk(translate_boundary=lambda self, center, u, inverse=False: u),
        "isometry: translate_boundary is the same",
    ),
    "a translation without its inverse": (
        lambda: bidisk(translate=lambda self, center, x, inverse=False: DISK.mobius_add(center, x)),
        "isometry: translate with inverse",
    ),
    "sorted radial coordinates": (
        lambda: bidisk(**changed(Bidisk, "radial_coordinates", lambda r, x: r.sort(-1).values)),
        "radial coordinates: in the positive chamber",
    ),
    "a chart at the wrong height": (
        lambda: bidisk(horospherical_chart=lambda self, h, o, u: Bidisk.horospherical_chart(self, 1.00001 * h, o, u)),
        "chart: its points have the given height",
    ),
    "a chart with stretched offsets": (
        lambda: bidisk(horospherical_chart=lambda self, h, o, u: Bidisk.horospherical_chart(self, h, 1.00001 * o, u)),
        "chart: horospherical_density is",
    ),
    "a flat density": (
        lambda: bidisk(horospherical_density=lambda self, offset: offset.new_ones(offset.shape[:-1])),
        "chart: horospherical_density is",
    ),
    "a chart without its density": (
        lambda: bidisk(horospherical_density=gm.SymmetricSpace.horospherical_density),
        "needs horospherical_density",
    ),
    "a scaled kernel of the harmonics": (
        lambda: complex_plane(harmonics=type("Faulty", (Hopf,), changed(Hopf, "kernel", lambda k, h, r: 1.000001 * k))),
        "harmonics: kernel gives",
    ),
    "harmonics of another complex structure": (
        lambda: complex_plane(harmonics=type("Faulty", (Hopf,), {"__call__": lambda self, u: Hopf(self.degree)(u.mT)})),
        "harmonics: ",
    ),
    "no isometry": (lambda: bidisk(translate=gm.SymmetricSpace.translate), "does not define translate"),
    "a wrong metric": (lambda: bidisk(inner=lambda self, x, u, v: (u * v).sum((-2, -1))), "geodesics"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught_and_named(name):
    make, message = FAULTS[name]
    with pytest.raises(AssertionError, match=message):
        gm.testing.check_symmetric_space(make())


def test_the_chart_is_optional():
    space = bidisk(horospherical_chart=gm.SymmetricSpace.horospherical_chart)
    gm.testing.check_symmetric_space(space)
    with pytest.raises(NotImplementedError, match="does not define horospherical_chart"):
        gm.helgason_transform(space, lambda x: torch.exp(-4 * space.sqdist(space.origin(), x)))


def test_another_manifold_is_refused():
    with pytest.raises(TypeError, match=r"geomnn\.SymmetricSpace"):
        gm.testing.check_symmetric_space(gm.Product(DISK, gm.Sphere(2)))
