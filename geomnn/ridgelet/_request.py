"""The arguments of ``reconstruct``, read and checked, with their defaults."""

import dataclasses
import math
from typing import Any

import torch

from .. import activations
from .._numerics.fourier import Transform
from .._util.arguments import Device, positive
from ..activations import Activation, Sigma
from ..harmonic import (
    ERROR_SOURCES,
    Function,
    GeodesicBall,
    Spectrum,
    Target,
    Tolerance,
    check_dimension,
    default_tolerance,
    require_symmetric,
)
from ..manifolds import SymmetricSpace
from ._grid import Grid, Limit
from ._pairing import admissible_pairing, aliasing, default_wavelet
from ._wavelet import Wavelet

DEFAULT_RADIUS = 1.0
"""Told apart, by identity, from a radius of one that was asked for."""

ADVICE = "use a smaller radius or a larger tol"

# The least network gives two digits, and has this many neurons for each cell of one length scale (empirical).
_TWO_DIGITS = math.log(100)
_LEAST_NEURONS_IN_A_CELL = 20.0
# The default tolerance for an activation with a kink is what so many biases in each wave of the wavelet reach, on the
# disk and in higher dimensions. It lies within these limits (all empirical).
_BIASES_PER_WAVE, _FEWER_BIASES_PER_WAVE = 200, 20
_TIGHTEST_AT_A_KINK, _LOOSEST_AT_A_KINK = 1e-5, 0.1
# Rounding costs one digit more if the transform is found numerically, and for SiLU, whose coefficients cancel more.
_ONE_DIGIT_LESS = 5e-13


class Request:
    """The network is to equal ``factor`` times ``f`` on the ``ball``. ``tol``, and ``grid``, may be None."""

    def __init__(
        self,
        space: SymmetricSpace,
        f: Function | Target,
        radius: float,
        center: Any,
        tol: float | None,
        activation: str | Activation | Sigma,
        rho: Wavelet | None,
        grid: Grid | None,
        normalize: bool,
        device: Device,
        max_width: int | None,
        landmarks: Any,
    ) -> None:
        self.space = space = require_symmetric(space)
        if grid is not None:
            center, radius = _ball_of(grid, space, center, radius)
        radius = positive("radius", radius)
        self.limit = Limit(max_width)
        self.tol = None if tol is None else positive("tol", tol)
        center = space._center(center, device)
        self.activation = activations.get(activation)
        self.rho = default_wavelet(self.activation, space.rank) if rho is None else rho
        self.pairing = admissible_pairing(self.activation, self.rho, space.rank)
        self.factor = 1.0 if normalize else self.pairing
        if grid is None:
            self.limit.check(*_least_size(space, radius), ADVICE, bound="at least")
        check_dimension(space, f)
        space._check_ball(center, radius)
        self.grid = None if grid is None else dataclasses.replace(grid, radius=radius, center=center)
        self.ball = GeodesicBall(space, center, radius)
        self.landmarks = self.ball.read_landmarks(landmarks)

    def facts(self) -> dict[str, Any]:
        """What several processes must agree on."""
        trial_values = self.activation(torch.arange(-8.0, 9.0, dtype=torch.float64) / 3)
        return {
            "space": (self.space, self.space.length_scale),
            "radius": self.ball.radius,
            "center": self.ball.center,
            "tol": self.tol,
            "activation": (self.activation, trial_values.tolist()),
            "rho": (self.rho, self.pairing),
            "grid": self.grid,
            "normalize": self.factor,
            "device": self.ball.center.device.type,
            "max_width": self.limit.given,
            "landmarks": self.landmarks,
        }

    def tolerance(self, spectrum: Spectrum) -> Tolerance:
        """The given tolerance, or the default for this function."""
        if self.tol is not None:
            return Tolerance(self.tol)
        support = spectrum.support
        usual = _relative_tolerance(self.space.dim, self.activation, self.rho) * support.size
        return default_tolerance(usual, 2 * ERROR_SOURCES * spectrum.noise_floor, support.size, support)


def _relative_tolerance(dim: int, activation: Activation, rho: Wavelet) -> float:
    """Empirical: what smooth functions reach in seconds, or in minutes above three dimensions."""
    smooth = {1: 5e-14, 2: 5e-14, 3: 5e-9 if activation.pole_order else 5e-11, 4: 1e-4}.get(dim, 2e-3)
    if activation.homogeneous:
        return max(smooth, 5e-4 if activation.pole_order == 1 else 5e-7)
    if aliasing(activation, rho, _BIASES_PER_WAVE) > _ONE_DIGIT_LESS:
        error = ERROR_SOURCES * aliasing(activation, rho, _BIASES_PER_WAVE if dim <= 2 else _FEWER_BIASES_PER_WAVE)
        digits = math.ceil(math.log10(max(error, _TIGHTEST_AT_A_KINK)))
        return max(smooth, min(10.0**digits, _LOOSEST_AT_A_KINK))
    if isinstance(activation.fourier, Transform) or activation.name == "silu":
        return max(smooth, _ONE_DIGIT_LESS)
    return smooth


def _least_size(space: SymmetricSpace, radius: float) -> tuple[float, int]:
    """The neurons and boundary points for the simplest function. Each boundary point's neurons must cover the ball."""
    boundary = space.boundary.rule_size(math.ceil(space.boundary_resolution(radius, 0.0, _TWO_DIGITS)))
    cells = (1 + min(radius / space.length_scale, 200)) ** space.rank
    return min(boundary, 1e200) * _LEAST_NEURONS_IN_A_CELL * cells, boundary


def _ball_of(grid: Grid, space: SymmetricSpace, center: Any, radius: float) -> tuple[Any, float]:
    """A grid that names its ball decides it, unless the call names another."""
    if not isinstance(grid, Grid):
        raise TypeError(f"grid must be a geomnn.Grid, not {grid!r}")
    if grid.radius is not None and radius is not DEFAULT_RADIUS and radius != grid.radius:
        raise ValueError(f"radius={radius} contradicts the grid, which serves the radius {grid.radius}")
    if grid.center is not None and center is not None:
        if not torch.equal(space._center(center, "cpu"), space._center(grid.center)):
            raise ValueError(f"center contradicts the grid, which serves the centre {grid.center}")
        return center, grid.radius or radius
    return center if grid.center is None else grid.center, grid.radius or radius
