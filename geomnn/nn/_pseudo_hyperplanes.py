"""Distances to pseudo-hyperplanes: the images under ``exp`` of hyperplanes in tangent spaces."""

import math
import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .._numerics.elementary import variation
from .._numerics.fused import is_differentiated
from .._numerics.smooth import asinh_ratio, safe_sqrt, sin_ratio, sinh_ratio
from .._util.arguments import ConvergenceWarning, as_tensor, positive, whole
from ..manifolds import Manifold
from ._features import Combination, Features

_MOST_STEPS = 300
# The search ends below the first residual. It also ends below the second, after more than so many steps that fail to
# halve it. All three are empirical.
_CONVERGED, _SETTLED, _PATIENCE = 1e-14, 1e-10, 3


class _Planes(NamedTuple):
    """Base points and unit normals, of shape ``(count, *point_shape)``."""

    manifold: Manifold
    points: Tensor
    normals: Tensor
    radius: float

    def times(self, factor: Tensor, v: Tensor) -> Tensor:
        return factor.reshape(factor.shape + (1,) * (self.points.ndim - 1)) * v

    def inner(self, u: Tensor, v: Tensor) -> Tensor:
        return self.manifold.inner(self.points, u, v)

    def nearest(self, w: Tensor) -> Tensor:
        """The nearest vector that is tangent, across the normal, and no longer than the radius."""
        w = self.manifold.project_tangent(self.points, w)
        w = w - self.times(self.inner(w, self.normals), self.normals)
        return self.times(self.radius * self.inner(w, w).clamp(min=self.radius**2).rsqrt(), w)

    def descent(self, x: Tensor, w: Tensor, *, create_graph: bool) -> tuple[Tensor, Tensor]:
        """Half the squared distance from ``x`` to ``exp(w)``, and its gradient in ``w``."""
        w = w if w.requires_grad else w.detach().requires_grad_()
        end = self.manifold.exp(self.points, self.manifold.project_tangent(self.points, w))
        cost = self.manifold.sqdist(end, x) / 2
        (gradient,) = torch.autograd.grad(cost.sum(), w, create_graph=create_graph)
        return cost.detach(), self.manifold.riemannian_gradient(self.points, gradient)


class PseudoHyperplanes(Features):
    """The distances to learnt surfaces ``exp(p, {w : <w, v> = 0, |w| <= radius})``, as features on any manifold.

    It maps ``(..., *point_shape)`` to ``(..., count)``. Each surface has a base point ``p`` and a normal ``v``. The
    inner product is the metric's. Katsman et al. print the Euclidean one, which gives the same hyperplane only for a
    conformal metric. At constant curvature the distance has a closed form; elsewhere it is found by a search.

    Args:
        manifold: Where the points lie. It must define ``origin`` and ``log``.
        count: The number of surfaces.
        radius: How far a surface extends from ``p``; by default without end. The search needs a finite one.
        signed: Whether the distance is negative on the side away from ``v``. By default it is, unless there is a
            ``radius``: the sign would then jump beyond the surface's edge.

    Example:
        >>> ball = gm.PoincareBall(2)
        >>> features = gm.nn.PseudoHyperplanes(ball, 1)
        >>> p, v = features.planes()
        >>> round(features(ball.exp(p, -0.7 * v)).item(), 4)
        -0.7
    """

    _unit_gradients = True

    def __init__(
        self, manifold: Manifold, count: int, *, radius: float | None = None, signed: bool | None = None
    ) -> None:
        super().__init__(manifold)
        self.size = whole("count", count, 1)
        self.radius = math.inf if radius in (None, math.inf) else positive("radius", radius)
        self.signed = self.radius == math.inf if signed is None else signed
        self._closed_form = manifold._curvature_sign is not None
        if not self._closed_form and self.radius == math.inf:
            raise ValueError(f"on {manifold} the distance has no closed form, and its search needs a finite radius=")
        origin, draws = manifold.origin().detach(), torch.randn(2, self.size, *manifold.point_shape)
        anchors = manifold.project_tangent(origin, draws[0].double())
        scale = 0.5 * manifold.inner(origin, anchors, anchors).mean().rsqrt()
        self.anchors = nn.Parameter((scale * anchors).detach().to(draws.dtype))
        self.normals = nn.Parameter(draws[1].clone())

    def planes(self) -> tuple[Tensor, Tensor]:
        """The base points ``p = exp(origin, anchors)``, and the unit normals ``v`` there.

        Both have shape ``(count, *point_shape)``, and are in float64.
        """
        manifold, origin = self.manifold, self.manifold.origin(device=self.anchors.device)
        points = manifold.exp(origin, manifold.project_tangent(origin, self.anchors.double()))
        normals = manifold.project_tangent(points, self.normals.double())
        scale = manifold.inner(points, normals, normals).rsqrt()
        return points, normals * scale.reshape(-1, *[1] * origin.ndim)

    def _spread(self, x: Tensor) -> tuple[_Planes, Tensor]:
        return _Planes(self.manifold, *self.planes(), self.radius), x.double().unsqueeze(-self.anchors.ndim)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., *point_shape)`` to its distances, of shape ``(..., count)``."""
        x = as_tensor(x, name="x")
        if not self._closed_form:
            return self.linearize(x)[0]
        distances = _closed_form(*self._spread(x)).to(x.dtype)
        return distances if self.signed else distances.abs()

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        x = as_tensor(x, name="x")
        if self._closed_form:
            return super().linearize(x)
        manifold, (planes, points) = self.manifold, self._spread(x)
        away = -manifold.log(points, manifold.exp(planes.points, _foot(planes, points)))
        distances = safe_sqrt(manifold.inner(points, away, away))
        if self.signed:
            distances = distances * planes.inner(manifold.log(planes.points, points), planes.normals).sign()
        gradients = planes.times(1 / torch.where(distances == 0, math.inf, distances), away)
        return distances.to(x.dtype), lambda a: planes.times(a, gradients).sum(-self.anchors.ndim).to(x.dtype)


def _closed_form(planes: _Planes, x: Tensor) -> Tensor:
    """From the right triangle of ``p``, ``x`` and its foot. If the foot lies past the edge, the edge is nearest."""
    manifold: Any = planes.manifold
    log = manifold.log(planes.points, x)
    along = planes.inner(log, planes.normals)
    rest = log - planes.times(along, planes.normals)
    across = planes.inner(rest, rest)
    if manifold._curvature_sign == 0:
        height, foot = along, safe_sqrt(across)
    else:
        c = manifold._c(x)
        square = c * (along**2 + across)
        if manifold._curvature_sign < 0:
            stretch = sinh_ratio(square)
            rise, run = stretch * along, stretch * safe_sqrt(across) * (1 + c * (stretch * along) ** 2).rsqrt()
            height, foot = rise * asinh_ratio(c * rise**2), run * asinh_ratio(c * run**2)
        else:
            stretch, cosine = c**0.5 * sin_ratio(square), 1 - square / 2 * sin_ratio(square / 4) ** 2
            height = torch.atan2(stretch * along, safe_sqrt(cosine**2 + stretch**2 * across)) / c**0.5
            foot = torch.atan2(stretch * safe_sqrt(across), cosine) / c**0.5
    if planes.radius == math.inf:
        return height
    past = foot > planes.radius
    heading = planes.times(planes.radius * torch.where(past, across, 1.0).rsqrt(), rest)
    edge = manifold.dist(x, manifold.exp(planes.points, heading))
    return torch.where(past, edge.copysign(along.detach()), height)


def _foot(planes: _Planes, x: Tensor) -> Tensor:
    """The ``w`` of the nearest point, with its first derivatives from the implicit function theorem."""
    tracked = is_differentiated(x, planes.points, planes.normals)
    with torch.inference_mode(False), torch.enable_grad():
        points, normals, fixed_x = (tensor.detach().clone() for tensor in (planes.points, planes.normals, x))
        fixed = _Planes(planes.manifold._frozen(), points, normals, planes.radius)
        foot = _search(fixed, fixed_x)
    if not tracked:
        return foot

    def residual(planes: _Planes, x: Tensor, w: Tensor) -> Tensor:
        return (w - planes.nearest(w - planes.descent(x, w, create_graph=True)[1])).flatten(1 - points.ndim)

    probe = foot.clone().requires_grad_()
    entries = residual(fixed, fixed_x, probe).unbind(-1)
    rows = [torch.autograd.grad(entry.sum(), probe, retain_graph=True)[0] for entry in entries]
    jacobian = torch.stack([row.flatten(1 - points.ndim) for row in rows], -2)
    step = torch.linalg.solve_ex(jacobian, residual(planes, x, foot)[..., None]).result.view(foot.shape)
    return foot - variation(step)


def _search(planes: _Planes, x: Tensor) -> Tensor:
    """Projected gradient descent with the step lengths of Barzilai and Borwein, from ``log(p, x)``."""
    w = planes.nearest(planes.manifold.log(planes.points, x)).detach()
    cost, gradient = planes.descent(x, w, create_graph=False)
    length, least, stalls = torch.full_like(cost, 0.5), math.inf, 0
    for _ in range(_MOST_STEPS):
        miss = planes.nearest(w - gradient) - w
        misses = (planes.inner(miss, miss) / (1 + cost)).sqrt().nan_to_num().flatten()
        worst = float(misses.detach().max()) if len(misses) else 0.0
        least, stalls = min(least, worst), 0 if worst < least / 2 else stalls + 1
        if worst < _CONVERGED or (worst < _SETTLED and stalls > _PATIENCE):
            return w
        trial = planes.nearest(w - planes.times(length, gradient)).detach()
        new_cost, new_gradient = planes.descent(x, trial, create_graph=False)
        bend, accept = planes.inner(trial - w, new_gradient - gradient), new_cost <= cost + 1e-12 * (1 + cost)
        secant = torch.where(bend > 0, planes.inner(trial - w, trial - w) / bend, length).clamp(1e-6, 10).detach()
        length, cost = torch.where(accept, secant, torch.fmin(secant, length / 2)), torch.where(accept, new_cost, cost)
        kept = accept.reshape(accept.shape + (1,) * (w.ndim - accept.ndim))
        w, gradient = torch.where(kept, trial, w), torch.where(kept, new_gradient, gradient).detach()
    message = f"the nearest point of a pseudo-hyperplane settled only to {worst:.1e}"
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return w
