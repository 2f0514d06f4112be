"""A closed geodesic ball, with the unit ball of R^dim as its coordinates."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.ascent import into_ball
from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._util.arguments import first_row, row_name, shaped
from ..manifolds import SymmetricSpace

# Points of the rim lie this much inside it, relative to the radius, so that rounding leaves them in the closed ball.
_INSETS = (1e-12, 1e-9, 1e-6, 1e-3)
# A landmark this far past the rim, relative to the radius, is taken to lie on it. That allows for float32.
_RIM_TOLERANCE = 1e-5
MOST_LANDMARKS = 10_000
# The step of a forward difference, relative to the radius or the length scale.
_DIFFERENCE = 1e-6


class GeodesicBall:
    """A *site* is a point's normal coordinates about the centre, in units of the radius."""

    def __init__(self, space: SymmetricSpace, center: Tensor, radius: float) -> None:
        self.space = space
        self.center = center
        self.radius = radius
        self._length = min(radius, space.length_scale)

    def points(self, sites: Tensor) -> Tensor:
        return self._inside(lambda rows, radius: self.space.normal_point(self.center, radius * sites[rows]))

    def sites(self, x: Tensor) -> Tensor:
        """The sites of the points of the ball that are nearest to ``x``."""
        space, center = self.space, self.center
        sites = center.new_empty(len(x), space.dim)
        if len(x):
            frame = space.log(center, self._along_axes(self._length)) / self._length
            for part in blocks(len(x), frame.numel(), x.device):
                sites[part] = space.inner(center, frame, space.log(center, x[part])[:, None]) / self.radius
        return into_ball(sites)

    def towards(self, u: Tensor, stations: tuple[float, ...], a: Tensor | None = None) -> Tensor:
        """For each boundary point, sites on the diameter along which ``a . <x,u>`` grows fastest.

        ``a`` has a row for each. By default it is ``varrho``, or in flat space ones. The ``stations`` are signed
        distances, in units of the radius.
        """
        space = self.space
        weights = space.varrho.to(u) if space.varrho.any() else u.new_ones(space.rank)
        x = torch.cat([self.center[None], self._along_axes(_DIFFERENCE * self._length)])
        parts = blocks(len(u), x.numel(), u.device)
        heights = torch.cat([space.composite_distance(x, u[part, None]) for part in parts])
        heights = heights @ weights if a is None else dot(heights, a[:, None])
        gradients = torch.nn.functional.normalize(heights[:, 1:] - heights[:, :1], dim=-1, eps=1e-300)
        return (u.new_tensor(stations)[:, None, None] * gradients).flatten(0, 1)

    def _along_axes(self, distance: float) -> Tensor:
        return self.space.normal_point(self.center, distance * torch.eye(self.space.dim).to(self.center))

    def nearest(self, x: Tensor) -> Tensor:
        """The points of the ball that are nearest to ``x``."""
        space, center = self.space, self.center
        distance = space.dist(center, x)
        far = distance > self.radius * (1 - _INSETS[0])
        if not far.any():
            return x
        outwards = space.log(center, x[far]) / distance[far].view(-1, *[1] * center.ndim)
        return x.index_put((far,), self._inside(lambda rows, radius: space.exp(center, radius * outwards[rows])))

    def _inside(self, place: Callable[[Any, float], Tensor]) -> Tensor:
        """``place(rows, radius)``, with a smaller radius for the rows that rounding has put outside."""
        x = place(slice(None), self.radius * (1 - _INSETS[0]))
        for inset in _INSETS[1:]:
            outside = self.space.dist(self.center, x) > self.radius * (1 - _INSETS[0] / 2)
            if not outside.any():
                return x
            x[outside] = place(outside, self.radius * (1 - inset))
        raise ValueError(f"float64 cannot resolve a ball of radius {self.radius:g} about this centre")

    def read_landmarks(self, landmarks: Any) -> Tensor:
        """A user's ``landmarks=`` as valid points of the ball."""
        x = read_landmarks(self.space, landmarks, self.center.device)
        distance = self.space.dist(self.center, x)
        if (row := first_row(distance > self.radius * (1 + _RIM_TOLERANCE))) is not None:
            raise ValueError(
                f"{row_name('landmarks', row)} is at distance {float(distance[row]):.6g} from the centre, outside the "
                f"ball of radius {self.radius:g} on which the network is accurate; enlarge radius or leave it out"
            )
        return x


def read_landmarks(space: SymmetricSpace, landmarks: Any, device: torch.device) -> Tensor:
    """None, one point or several, as valid float64 points ``(n, *point_shape)``."""
    if landmarks is None or (isinstance(landmarks, list | tuple) and not landmarks):
        return torch.empty(0, *space.point_shape, dtype=torch.float64, device=device)
    if isinstance(landmarks, list | tuple) and all(isinstance(point, Tensor) for point in landmarks):
        shapes = {tuple(point.shape) for point in landmarks}
        if len(shapes) > 1:
            raise ValueError(f"landmarks must be points of shape {space.point_shape}, but has shapes {sorted(shapes)}")
        landmarks = torch.stack(list(landmarks))
    x = shaped("landmarks", landmarks, space.point_shape, device).detach().double().reshape(-1, *space.point_shape)
    if len(x) > MOST_LANDMARKS:
        raise ValueError(f"landmarks has {len(x):,} points, past the limit of {MOST_LANDMARKS:,}")
    space.check_point(landmarks, name="landmarks")
    return x
