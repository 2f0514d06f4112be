"""The root mean square of a function over a geodesic ball, by randomised quasi-Monte Carlo."""

import math

import torch
from torch import Tensor

from ..harmonic import Function, GeodesicBall

# Independent scramblings, whose spread gives the standard error. Their points double from the first count to the last.
_SCRAMBLINGS, _FIRST_POINTS, _MOST_POINTS = 8, 1024, 32_768
TOLERANCE = 0.01
"""The relative standard error at which the doubling ends."""


def root_mean_square(ball: GeodesicBall, g: Function, peak: float, floor: float) -> tuple[float, float]:
    """``sqrt(int |g|^2 dx / int dx)`` and its standard error. Below ``floor``, ``g`` is rounding and is not refined.

    ``peak`` is the largest ``|g|`` that a search has found. If the points miss it, it may still fill the share of the
    volume that one of them stands for, and the standard error grows by as much.
    """
    dim = ball.space.dim
    engines = [torch.quasirandom.SobolEngine(dim + 1, scramble=True, seed=seed) for seed in range(_SCRAMBLINGS)]
    moduli = logs = ball.center.new_empty(_SCRAMBLINGS, 0)
    while True:
        count = moduli.shape[1] or _FIRST_POINTS
        points = [ball.points(_sites(engine.draw(count, dtype=torch.float64)).to(logs.device)) for engine in engines]
        moduli = torch.cat([moduli, torch.stack([g(x).abs() for x in points])], 1)
        logs = torch.cat([logs, torch.stack([_log_density(ball, x) for x in points])], 1)
        scale = float(moduli.max()) or 1.0
        means = (logs.softmax(1) * (moduli / scale) ** 2).sum(1)
        root = math.sqrt(means.mean())
        uncertainty = float(means.std()) / math.sqrt(_SCRAMBLINGS) / (2 * root or 1.0)
        if peak > 2 * moduli.max():
            uncertainty += math.hypot(root, peak / scale / math.sqrt(moduli.numel())) - root
        if uncertainty <= TOLERANCE * root or scale * root <= floor or moduli.shape[1] >= _MOST_POINTS:
            return scale * root, scale * uncertainty


def _sites(draws: Tensor) -> Tensor:
    """Uniform points of the unit ball, from those of a cube with one dimension more."""
    # A draw can be exactly zero, where the normal quantile is infinite.
    direction = torch.special.ndtri(draws[:, 1:] + 2.0**-32)
    return draws[:, :1] ** (1 / direction.shape[1]) * direction / direction.norm(dim=-1, keepdim=True)


def _log_density(ball: GeodesicBall, x: Tensor) -> Tensor:
    """Volume in normal coordinates has the density ``prod (sinh(alpha . H) / (alpha . H))^m`` over the roots."""
    space = ball.space
    radial = space.radial_coordinates(space.translate(ball.center, x, inverse=True))
    angles = (radial * radial.new_tensor(space.horosphere_spacing) @ space.roots.positive.to(radial).T).abs() + 1e-100
    return (angles.sinh() / angles).log() @ radial.new_tensor(space.roots.multiplicities)
