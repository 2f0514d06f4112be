"""Which spaces ``geomnn.exact`` takes for its own: products are evaluated, and a stranger is refused by name."""

import copy
import math
import pickle
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
import sympy
import torch
from mpmath import mpf

import geomnn as gm
from geomnn import exact
from geomnn.exact import symbolic
from tests.helpers import seeded

DISK = gm.PoincareBall(2)
# On a line, a disk and SPD(2).
X = [0.75, 0.25, -0.5, 2.0, 0.5, 0.5, 1.0]
U = [-1.0, 0.0, 1.0, 0.0, 1.0, -1.0, 0.0]


def one_neuron(space, a, u):
    weights = np.array([a]), np.array([u]), np.array([0.25]), np.array([3.0])
    return SimpleNamespace(space=space, activation=gm.activations.get("tanh"), neurons=lambda: weights)


def heights():
    """``x . u``, the log of the Poisson kernel, and half the log pivots of ``[[1, -1/2], [-1/2, 2]]``."""
    poisson = (1 - mpf(5) / 16) / (mpf(1) / 16 + mpf(9) / 4)
    return np.array([mpf(-0.75), mpmath.log(poisson), mpf(0), mpmath.log(1.75) / 2])


@pytest.mark.parametrize(
    "space",
    [
        gm.Product(gm.Euclidean(1), DISK, gm.SPD(2)),
        gm.Product(gm.Euclidean(1), gm.Product(DISK, gm.SPD(2))),
        exact.Product(exact.Euclidean(1), exact.PoincareBall(2), exact.SPD(2)),
    ],
    ids=["flat", "nested", "exact"],
)
def test_a_neuron_on_a_product_has_its_closed_form(space):
    a = [0.5, -0.25, 2.0, 1.5]
    found = exact.evaluate(one_neuron(space, a, U), X, 40)
    with mpmath.workdps(60):
        expected = 3 * mpmath.tanh(heights() @ a - 0.25) * mpmath.exp(heights() @ [0, 0.5, -0.5, 0.5])
        assert abs(found / expected - 1) < 1e-40


def test_a_product_of_symmetric_spaces_concatenates_their_data():
    built = exact.Product(exact.Euclidean(1), exact.PoincareBall(2), exact.SPD(2))
    for space in (built, copy.copy(built), pickle.loads(pickle.dumps(built))):
        assert isinstance(space, exact.Product)
        assert (space.rank, space.varrho.tolist()) == (4, [0, 0.5, -0.5, 0.5])
        with mpmath.workdps(70):
            assert abs(space.composite_distance(X, U) - heights()).max() < 1e-50
    with pytest.raises(ValueError, match="u in factor 1 must be a unit vector"):
        built.composite_distance(X, [-1, 0, 2, *U[3:]])
    assert not hasattr(exact.Product(exact.Euclidean(1), exact.Sphere(2)), "composite_distance")


def test_weights_that_do_not_fit_the_space_are_refused():
    space = gm.Product(gm.Euclidean(1), DISK, gm.SPD(2))
    for a, u in (([1.0] * 3, U), ([1.0] * 4, [*U, 0.0])):
        with pytest.raises(ValueError, match="do not fit its space"):
            exact.evaluate(one_neuron(space, a, u), X)


def stranger(name, base, **members):
    """A user's class, whatever its methods compute."""
    kind = type(name, (base,), {"__module__": "mine", **members})
    kind.__abstractmethods__ = frozenset()
    return kind


def namesake(name):
    space = stranger(name, gm.SymmetricSpace, __init__=torch.nn.Module.__init__, extra_repr=lambda self: "")()
    space.dim, space.n, space.curvature, space.factors = 2, 2, -1.0, [DISK]
    return space


def twice(self, x, u):
    return 2 * DISK.composite_distance(x, u)


STRANGERS = {
    **{name: lambda name=name: namesake(name) for name in ("Euclidean", "PoincareBall", "SPD", "Product")},
    "Stretched": lambda: stranger("Stretched", gm.PoincareBall, composite_distance=twice)(2),
    "Reweighted": lambda: stranger("Reweighted", gm.PoincareBall, varrho=torch.ones(1))(2),
    "Joined": lambda: stranger("Joined", gm.Product, composite_distance=twice)(DISK),
    "Exact": lambda: stranger("Exact", exact.PoincareBall, composite_distance=twice)(2),
}


@pytest.mark.parametrize("name", STRANGERS)
def test_a_users_space_is_refused_by_name_everywhere(name):
    space = STRANGERS[name]()
    net = one_neuron(space, [1.0], [1.0, 0.0])
    with pytest.raises(TypeError, match=rf"not a {name} \(a class of mine\)"):
        exact.evaluate(net, [0, 0])
    with pytest.raises(TypeError, match=rf"not a {name} \(a class of mine\)"):
        exact.HeatKernel(space, 1)
    with pytest.raises(ValueError, match=rf"not on {name} \(a class of mine\)"):
        gm.certify(net, sympy.Lambda(sympy.symbols("p q"), 0), radius=1)
    with pytest.raises(ValueError, match=f"not a {name} of mine"):
        symbolic.Product(space)


def test_a_product_is_refused_where_only_planes_will_do():
    space = gm.Product(gm.Euclidean(1), DISK)
    with pytest.raises(ValueError, match=r"not Product\(Euclidean\(1\), PoincareBall\(2\)\)"):
        exact.HeatKernel(space, 1)
    with pytest.raises(ValueError, match="not on Product"):
        gm.certify(one_neuron(space, [1.0] * 2, [1.0, 1.0, 0.0]), sympy.Lambda(sympy.symbols("p q"), 0), radius=1)


def test_a_factor_without_a_twin_is_named():
    with pytest.raises(TypeError, match="not a Sphere"):
        exact.evaluate(one_neuron(gm.Product(DISK, gm.Sphere(2)), [1.0], [1.0, 0.0]), [0, 0, 1, 0, 0])


def test_a_subclass_that_keeps_the_geometry_keeps_its_twin():
    net = one_neuron(stranger("Named", gm.Euclidean)(1), [1.0], [1.0])
    assert float(exact.evaluate(net, [1])) == pytest.approx(3 * math.tanh(0.75))


def test_a_network_on_a_product_has_its_exact_value():
    space = gm.Product(gm.Euclidean(1), DISK, gm.SPD(2))
    network = gm.nn.HorosphericalNetwork(space, 5).double()
    assert float(exact.evaluate(network, X)) == pytest.approx(network(X).item(), rel=1e-11)


@pytest.mark.parametrize("space", [gm.HPD(1), gm.HPD(2), gm.HPD(3), gm.Siegel(1), gm.Siegel(3)], ids=repr)
def test_a_network_on_complex_matrices_has_its_exact_value(space):
    network, x = gm.nn.HorosphericalNetwork(space, 5).double(), space.sample(1, generator=seeded())[0]
    assert float(exact.evaluate(network, x)) == pytest.approx(network(x).item(), rel=1e-11)


def test_a_network_on_the_complex_ball_has_its_exact_value():
    network, x = gm.nn.HorosphericalNetwork(gm.ComplexBall(2), 5).double(), [[0.25, -0.5], [0.125, 0.375]]
    assert float(exact.evaluate(network, x)) == pytest.approx(network(x).item(), rel=1e-11)
    with pytest.raises(ValueError, match="ComplexBall"):
        exact.HeatKernel(network.space, 1)
    with pytest.raises(ValueError, match="not on ComplexBall"):
        gm.certify(network, sympy.Lambda(sympy.symbols("p q"), 0), radius=1)
