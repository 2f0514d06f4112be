"""Checks that a manifold's maps describe one geometry. They need no test framework."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._util.arguments import positive
from ..manifolds import Manifold

# The number of random points.
_COUNT = 4
# For differences of order six, this step leaves a truncation error below the rounding error, which is about 1e-13.
_STEP = 2e-3
# The relative error allowed in a dtype narrower than float64.
_NARROW_TOLERANCE = 1e-3

Check = Callable[[Any, Any], None]


class Trial:
    """A few points ``x``, with tangent vectors ``v`` and ``w`` at each, and ``y = exp(x, v)``."""

    def __init__(self, manifold: Manifold, center: Any, radius: float, tol: float, seed: int, reference: Any) -> None:
        require(
            hasattr(manifold, "dim") and hasattr(manifold, "point_shape"), "a manifold must set dim and point_shape"
        )
        require(manifold.point_shape, "point_shape needs an axis; give points that are numbers the shape (1,)")
        self.manifold = manifold
        self.radius = radius = positive("radius", radius)
        self.tol = positive("tol", tol)
        self.reference = reference
        self.generator = generator = torch.Generator().manual_seed(seed)
        try:
            self.x = x = manifold.sample(_COUNT, radius=radius, center=center, generator=generator).detach()
        except NotImplementedError as error:
            raise ValueError(f"{error}; define it, or pass a point as center=") from error
        self.noise = torch.randn(2, *x.shape, dtype=torch.float64, generator=generator).to(x.device)
        tangents = [manifold.project_tangent(x, part) for part in self.noise]
        self.v, self.w = (self.times(radius / manifold.inner(x, v, v).abs().sqrt(), v).detach() for v in tangents)
        self.y = manifold.exp(x.clone(), self.v.clone()).detach()

    def times(self, factor: Tensor, v: Tensor) -> Tensor:
        return factor.reshape(factor.shape + (1,) * len(self.manifold.point_shape)) * v

    def pair(self, g: Tensor, v: Tensor) -> Tensor:
        return (g * v).flatten(1).sum(1)

    def close(self, statement: str, got: Tensor, expected: Tensor, *, size: Tensor | None = None) -> None:
        require(got.shape == expected.shape, f"{statement}: shape {tuple(got.shape)}, not {tuple(expected.shape)}")
        scale = float((expected if size is None else size).detach().abs().max())
        error = float((got - expected).detach().abs().max())
        tol = self.tol if got.dtype == torch.float64 else _NARROW_TOLERANCE
        require(error <= tol * scale, f"{statement}: off by {error:.1e} in values of size {scale:.1e}")


def require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def slope(curve: Callable[[float], Tensor]) -> Tensor:
    """The derivative at zero by differences of order six, which are independent of autograd."""
    first, second, third = (curve(k * _STEP) - curve(-k * _STEP) for k in (1, 2, 3))
    return (45 * first - 9 * second + third) / (60 * _STEP)


def gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    at = at.clone().requires_grad_()
    return torch.autograd.grad(function(at).sum() + 0 * at.sum(), at)[0]


def _tangent_spaces(m: Manifold, t: Trial) -> None:
    t.close("project_tangent keeps a tangent vector", m.project_tangent(t.x, t.v), t.v)
    first, second = (m.project_tangent(t.x, part) for part in t.noise)
    t.close("project_tangent is linear", m.project_tangent(t.x, t.noise[0] - 2 * t.noise[1]), first - 2 * second)
    axes = torch.eye(t.x[0].numel()).to(t.x).view(-1, *m.point_shape)
    trace = float(t.pair(m.project_tangent(t.x[:1].expand_as(axes), axes), axes).detach().sum())
    require(abs(trace - m.dim) < 0.01, f"dim is {m.dim}, but project_tangent has rank {trace:.3g}")


def _metric(m: Manifold, t: Trial) -> None:
    square, mixed = m.inner(t.x, t.v, t.v), m.inner(t.x, t.v, t.w)
    require((square > 0).all(), "inner is not positive")
    t.close("inner is symmetric", m.inner(t.x, t.w, t.v), mixed, size=square)
    t.close("inner is linear", m.inner(t.x, t.v, 3 * t.v - t.w), 3 * square - mixed)
    raised = m.riemannian_gradient(t.x, t.noise[0])
    t.close("riemannian_gradient is tangent", m.project_tangent(t.x, raised), raised)
    t.close("riemannian_gradient raises the index", m.inner(t.x, raised, t.v), t.pair(t.noise[0], t.v))


def _geodesics(m: Manifold, t: Trial) -> None:
    m.check_point(t.y, name="exp(x, v)")
    t.close("exp(x, 0) is x", m.exp(t.x, 0 * t.v), t.x)
    t.close("exp leaves with velocity v", slope(lambda s: m.exp(t.x, s * t.v)), t.v)
    along, across = slope(lambda s: m.exp(t.x, (1 + s) * t.v)), slope(lambda s: m.exp(t.x, t.v + s * t.w))
    square = m.inner(t.x, t.v, t.v)
    t.close("exp keeps its speed under inner", m.inner(t.y, along, along), square)
    t.close("exp obeys Gauss's lemma", m.inner(t.y, along, across), m.inner(t.x, t.v, t.w), size=square)
    t.close("exp follows a geodesic", m.exp(t.y, -0.5 * along), m.exp(t.x, 0.5 * t.v))


def _logarithm(m: Manifold, t: Trial) -> None:
    t.close("log inverts exp", m.log(t.x, t.y), t.v)
    t.close("log(x, x) is zero", m.log(t.x, t.x), 0 * t.v, size=t.v)


def _distances(m: Manifold, t: Trial) -> None:
    square = m.inner(t.x, t.v, t.v)
    t.close("sqdist is the squared length of the geodesic", m.sqdist(t.x, t.y), square)
    t.close("dist is symmetric, and the root of sqdist", m.dist(t.y, t.x), square.sqrt())
    t.close("cdist is dist for every pair", m.cdist(t.x, t.y[:3]), m.dist(t.x[:, None], t.y[None, :3]))
    raised = m.riemannian_gradient(t.x, gradient(lambda x: m.sqdist(x, t.y), t.x))
    t.close("the gradient of sqdist is -2 log", raised, -2 * t.v)
    raised = m.riemannian_gradient(t.x, gradient(lambda x: m.sqdist(x, t.x), t.x))
    t.close("the gradient of sqdist is zero at x = y", raised, 0 * t.v, size=t.v)
    require(gradient(lambda x: m.dist(x, t.x), t.x).isfinite().all(), "the gradient of dist is not finite at x = y")
    time = t.x.new_zeros(_COUNT, requires_grad=True)
    (first,) = torch.autograd.grad(m.sqdist(t.x, m.exp(t.x, t.times(time, t.v))).sum(), time, create_graph=True)
    t.close("the Hessian of sqdist at x = y is twice the metric", torch.autograd.grad(first.sum(), time)[0], 2 * square)


def _carried(m: Manifold, x: Tensor, v: Tensor, w: Tensor, time: float) -> Tensor:
    return m.transport(x, m.exp(x, time * v), w)


def _transport(m: Manifold, t: Trial) -> None:
    v, w = m.transport(t.x, t.y, t.v), m.transport(t.x, t.y, t.w)
    t.close("transport gives a tangent vector", m.project_tangent(t.y, w), w)
    t.close("transport keeps lengths", m.inner(t.y, w, w), m.inner(t.x, t.w, t.w))
    t.close("transport carries the geodesic's velocity", v, slope(lambda s: m.exp(t.x, (1 + s) * t.v)))
    turns = [slope(partial(_carried, m, t.x, *pair)) for pair in ((t.v, t.w), (t.w, t.v))]
    t.close("transport has no torsion", *turns, size=t.v)
    middle = m.exp(t.x, t.v / 3)
    t.close("transport in two stages", m.transport(middle, t.y, m.transport(t.x, middle, t.w)), w)


def _mean(m: Manifold, t: Trial) -> None:
    weights = torch.arange(1.0, 1 + _COUNT).to(t.x)
    logs = t.times(weights, m.log(m.mean(t.x, weights), t.x))
    t.close("the weighted logs balance at the mean", logs.sum(0), 0 * logs[0], size=logs)
    t.close("the mean of two points", m.mean(torch.stack([t.x, t.y]), [3, 1]), m.exp(t.x, t.v / 4))


def _calls(m: Manifold, t: Trial) -> dict[str, tuple[Tensor, ...]]:
    """The maps that the manifold defines, each with valid arguments."""
    calls = {"exp": (t.x, t.v), "inner": (t.x, t.v, t.v + t.w), "project_tangent": (t.x, t.noise[0])}
    calls["riemannian_gradient"] = (t.x, t.noise[0])
    optional = {"log": (t.x, t.y), "dist": (t.x, t.y), "sqdist": (t.x, t.y), "transport": (t.x, t.y, t.w)}
    for name, arguments in optional.items():
        try:
            getattr(m, name)(*arguments)
        except NotImplementedError:
            continue
        calls[name] = arguments
    return calls


def _gradients(m: Manifold, t: Trial) -> None:
    """Autograd against differences, along curves on which every argument moves and stays valid."""

    def height(name: str, length: float, time: Tensor | float) -> Tensor:
        x = m.exp(t.x, (1 + time) * t.w / 2)
        v, w = m.project_tangent(x, length * t.v + time * (t.v - t.w) / 4), m.project_tangent(x, t.w + time * t.v)
        others = {"exp": (v,), "inner": (v, w), "project_tangent": (w,), "riemannian_gradient": (w,)}
        value = getattr(m, name)(x, *others.get(name, (m.exp(x, v), w) if name == "transport" else (m.exp(x, v),)))
        return (value * t.noise[0].flatten()[: value.numel()].view(value.shape)).sum()

    for name in _calls(m, t):
        for place, length in {"a generic point": 1.0, "v = 0, y = x": 0.0}.items():
            if length or name != "dist":
                curve = partial(height, name, length)
                size = curve(0.3).abs() + curve(-0.3).abs() + 1e-2 * t.v.abs().max()
                t.close(
                    f"the gradient of {name} at {place}", gradient(curve, t.x.new_zeros(())), slope(curve), size=size
                )


def _conventions(m: Manifold, t: Trial) -> None:
    for name, arguments in _calls(m, t).items():
        function, copies = getattr(m, name), [argument.clone() for argument in arguments]
        result = function(*copies)
        require(all(map(torch.equal, copies, arguments)), f"{name} overwrites its input")
        t.close(f"{name} on a single point", function(*[argument[0] for argument in arguments]), result[0])
        spread = function(t.x[:, None], *[torch.stack([argument] * 3, 1) for argument in arguments[1:]])
        t.close(f"{name} broadcasts", spread, torch.stack([result] * 3, 1))
        single = function(*[argument.float() for argument in arguments])
        require(single.dtype == torch.float32, f"{name} turns float32 into {single.dtype}")
        t.close(f"{name} in float32", single, result)


def _reference(m: Manifold, t: Trial) -> None:
    if t.reference is None:
        return
    for name, arguments in _calls(m, t).items():
        expected = np.array([getattr(t.reference, name)(*row) for row in zip(*arguments, strict=True)], dtype=float)
        t.close(f"{name} equals the reference", getattr(m, name)(*arguments), torch.from_numpy(expected).to(t.x))


_CHECKS = (_tangent_spaces, _metric, _geodesics, _gradients, _conventions, _reference)
_OPTIONAL = (_logarithm, _distances, _transport, _mean)


def check_manifold(
    manifold: Manifold,
    *,
    center: Any = None,
    radius: float | None = None,
    tol: float = 1e-8,
    seed: int = 0,
    reference: Any = None,
) -> None:
    """Check that a manifold's maps agree with each other and with the conventions of ``Manifold``.

    It tests their identities, such as ``log(x, exp(x, v)) = v``, and their gradients, at random points. It returns None
    if all hold, and otherwise raises an ``AssertionError`` that lists the failures. Checks that need ``log`` or
    ``transport`` are left out if the manifold does not define them.

    Args:
        manifold: The ``Manifold`` to check.
        center: The points are drawn about this one; by default the origin. A manifold with no ``origin`` needs it.
        radius: The spread of the points and the length of the steps, well within the injectivity radius. The default
            is a half, or half the smallest radius of curvature if the manifold has a ``curvature`` above one in size.
        tol: The relative error allowed in float64.
        seed: The seed of the random points and vectors.
        reference: Another implementation to agree with, point by point, such as one from ``geomnn.exact``.

    Example:
        >>> gm.testing.check_manifold(gm.Euclidean(2))
        >>> class TooFast(gm.Euclidean):
        ...     def exp(self, x, v): return x + 2 * v
        >>> gm.testing.check_manifold(TooFast(2))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        AssertionError: TooFast(dim=2) fails these checks:
        ...
    """
    if not isinstance(manifold, Manifold):
        raise TypeError(f"manifold must be an instance of geomnn.Manifold, not {manifold!r}")
    sizes = [abs(torch.as_tensor(getattr(part, "curvature", 1.0)).item()) for part in manifold.modules()]
    radius = 0.5 / math.sqrt(max(1.0, *sizes)) if radius is None else radius
    run(manifold, Trial(manifold, center, radius, tol, seed, reference), _CHECKS, _OPTIONAL)


def run(manifold: Any, trial: Trial, checks: Sequence[Check], optional: Sequence[Check]) -> None:
    """Raise an AssertionError that lists the failures. An ``optional`` check may meet a NotImplementedError."""
    failures = []
    with torch.enable_grad():
        for check in (*checks, *optional):
            try:
                check(manifold, trial)
            except (AssertionError, RuntimeError, ValueError, IndexError) as error:
                if not (isinstance(error, NotImplementedError) and check in optional):
                    failures.append(f"{check.__name__.strip('_').replace('_', ' ')}: {error}")
    require(not failures, "\n- ".join([f"{manifold} fails these checks:", *failures]))
