"""``check_symmetric_space`` passes every built-in space and one written from outside, and catches planted faults."""

import pytest
import torch

import geomnn as gm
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
    "a wrong size": (lambda: torus(rule_size=lambda self, resolution: resolution), "rule_size must count"),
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
