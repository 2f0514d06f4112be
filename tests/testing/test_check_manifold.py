"""``check_manifold`` passes a user's sound manifold, and names each planted fault."""

import pytest
import torch

import geomnn as gm
from tests.helpers import largest, seeded, tensor


class Positive(gm.Manifold):
    """Positive vectors with the metric of their logarithms: only what a subclass must define."""

    dim, point_shape = 2, (2,)

    def exp(self, x, v):
        return x * torch.exp(v / x)

    def inner(self, x, u, v):
        return (u * v / x**2).sum(-1)

    def project_tangent(self, x, v):
        return v


class Complete(Positive):
    def origin(self, *, dtype=torch.float64, device=None):
        return torch.ones(2, dtype=dtype, device=device)

    def log(self, x, y):
        return x * torch.log(y / x)

    def transport(self, x, y, v):
        return v * y / x


class Round(gm.Manifold):
    """A sphere whose defaults all come from the base class."""

    dim, point_shape = 2, (3,)
    exp, inner, project_tangent, log, origin = (
        staticmethod(getattr(gm.Sphere(2), name)) for name in ("exp", "inner", "project_tangent", "log", "origin")
    )


def test_sound_subclasses_pass():
    assert gm.testing.check_manifold(Positive(), center=[1.0, 3.0]) is None
    for manifold in (Complete(), Round(), gm.Product(Complete(), gm.Sphere(2, 400.0, learnable=True))):
        assert gm.testing.check_manifold(manifold) is None


def test_a_subclass_inherits_gradients_samples_and_means():
    manifold, x = Complete(), tensor([[1, 9], [4, 1]])
    assert largest(manifold.riemannian_gradient(x, torch.ones_like(x)) - x**2) < 1e-13
    assert largest(manifold.mean(x) - tensor([2, 3])) < 1e-14
    gradient = torch.func.grad(lambda x: manifold.mean(x).sum())(x)
    assert largest(gradient - tensor([2, 3]) / (2 * x)) < 1e-13
    assert 1.9 < largest(manifold.sample(200, radius=2, generator=seeded()).log().norm(dim=-1)) <= 2


def unsafe_exp(self, x, v):
    length = (v * v).sum(-1, keepdim=True).sqrt()
    return x * torch.exp(v / x) + 0 * length


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"exp": lambda self, x, v: x + v}, "exp keeps its speed"),
        ({"exp": lambda self, x, v: x * torch.exp(v)}, "exp leaves with velocity v"),
        ({"exp": unsafe_exp}, "gradient of exp at v = 0, y = x: off by nan"),
        ({"exp": lambda self, x, v: x.detach() * torch.exp(v / x)}, "gradient of exp"),
        ({"exp": lambda self, x, v: (x * torch.exp(v / x)).double()}, "turns float32 into torch.float64"),
        ({"inner": lambda self, x, u, v: (u * v).sum(-1)}, "exp keeps its speed"),
        ({"inner": lambda self, x, u, v: -(u * v / x**2).sum(-1)}, "not positive"),
        ({"project_tangent": lambda self, x, v: 2 * v}, "keeps a tangent vector"),
        ({"dim": 1}, "rank 2"),
        ({"log": lambda self, x, y: y - x}, "log inverts exp"),
        ({"log": lambda self, x, y: 1.000001 * x * torch.log(y / x)}, "log inverts exp"),
        ({"dist": lambda self, x, y: (x - y).norm(dim=-1)}, "root of sqdist"),
        ({"sqdist": lambda self, x, y: torch.log(y / x).norm(dim=-1) ** 2}, "Hessian of sqdist"),
        ({"transport": lambda self, x, y, v: v}, "transport keeps lengths"),
        ({"dist": lambda self, x, y: self.sqdist(x, y).sqrt()}, "dist is not finite at x = y"),
        ({"dist": lambda self, x, y: self.sqdist(x, y).sqrt().detach()}, "gradient of dist"),
        ({"log": lambda self, x, y: x.detach() * torch.log(y / x)}, "gradient of log"),
        ({"inner": lambda self, x, u, v: (u * v / x.detach() ** 2).sum(-1)}, "gradient of inner"),
        ({"mean": lambda self, x, weights=None: x.mean(0)}, "balance at the mean"),
    ],
)
def test_a_planted_fault_is_named(fault, message):
    with pytest.raises(AssertionError, match=message):
        gm.testing.check_manifold(type("Faulty", (Complete,), fault)())


def test_a_transport_that_twists_about_the_geodesic_is_noticed():
    class Twisted(gm.Euclidean):
        def transport(self, x, y, v):
            x, y, v = torch.broadcast_tensors(x, y, v)
            spin = torch.linalg.cross((y - x)[..., None, :].expand(*x.shape, 3), torch.eye(3).to(x).expand(*x.shape, 3))
            return (torch.matrix_exp(spin) @ v[..., None])[..., 0]

    with pytest.raises(AssertionError, match="torsion"):
        gm.testing.check_manifold(Twisted(3))


def test_a_wrong_reference_is_noticed():
    with pytest.raises(AssertionError, match="exp equals the reference"):
        gm.testing.check_manifold(gm.PoincareBall(2), reference=gm.exact.PoincareBall(2, -1.001))


def test_a_manifold_without_an_origin_asks_for_a_point():
    with pytest.raises(ValueError, match="center="):
        gm.testing.check_manifold(Positive())
