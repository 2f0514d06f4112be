"""From a function to a network, with no training."""

import dataclasses
import math
import time
import warnings
from typing import Any

import torch

from .. import activations
from .._numerics.arguments import ConvergenceWarning, Device, positive
from .._numerics.team import Team
from ..activations import Activation
from ..harmonic._ball import GeodesicBall
from ..harmonic._limits import check_dimension
from ..harmonic._spectrum import Spectrum
from ..harmonic._support import locate
from ..harmonic._survey import spectrum_of
from ..harmonic._target import CheckedTarget, Function, Target, require_symmetric
from ..harmonic._tolerance import default_tolerance
from ..harmonic._transform import SAFETY
from ..manifolds import SymmetricSpace
from ._fading import Fading
from ._grid import Grid
from ._limit import Limit
from ._planning import Planner
from ._progress import progress_bar
from ._refinement import ADVICE, Refinement
from ._result import Reconstruction
from ._sup_norm import ErrorSearch
from ._wavelet import GaussianDerivative, admissible_pairing, default_wavelet

# Told apart, by identity, from a radius of one that was asked for.
_DEFAULT_RADIUS = 1.0


def reconstruct(
    space: SymmetricSpace,
    f: Function | Target,
    *,
    radius: float = _DEFAULT_RADIUS,
    center: Any = None,
    tol: float | None = None,
    activation: str | Activation = "tanh",
    rho: GaussianDerivative | None = None,
    grid: Grid | None = None,
    normalize: bool = True,
    device: Device = None,
    progress: bool = False,
    max_width: int | None = None,
    group: "torch.distributed.ProcessGroup | None" = None,
    landmarks: Any = None,
) -> Reconstruction:
    """A finite network that equals a smooth decaying ``f`` on a geodesic ball.

    The network is a quadrature of ``S[R[f; rho]] / ((sigma,rho))``: each coefficient is a value of the ridgelet
    transform times a quadrature weight, and nothing is fitted. The grid is refined until the error measured on the ball
    is within ``tol``. If it cannot be, the best network comes back with a ``ConvergenceWarning`` and its true error.
    The error comes from a search, which can miss a feature narrower than the result's ``resolution``.

    Args:
        f: Maps float64 points ``(n, *point_shape)`` to ``n`` values, real or complex. It is called on the whole space.
        radius: The ball's geodesic radius. The network is accurate on the ball alone.
        center: The ball's centre; by default the origin.
        tol: The absolute error allowed. The default is relative to the size of ``f``: 5e-14 on the disk; 5e-11 in
            dimension 3, or 5e-9 if the activation does not decay; 1e-4 in dimension 4 and 2e-3 above; no less
            than 5e-7 for ReLU and 5e-4 for the step. Noise in ``f`` raises it, up to 1e-3, with a warning if that
            costs more digits than rounding does.
        activation: A built-in name, or an ``Activation``.
        rho: The wavelet; by default one that suits the activation.
        grid: Build on this grid alone, without refinement. The ball is the grid's, if it names one.
        normalize: If False the network equals ``((sigma,rho)) f``; ``tol`` and the error still refer to ``f``.
        device: Where to compute; by default that of ``center``, or the CPU.
        progress: Show a progress bar, in the notebook or on standard error.
        max_width: A request that needs more neurons is refused with a ValueError, before they are allocated. The
            default is 5e7, or 1e9 with a thousand boundary points or more, when few of the coefficients are stored.
        group: Divide the boundary points between the ranks of this process group, such as
            ``torch.distributed.group.WORLD``. All of them must make the same call, and all get the whole result.
            Without it the call involves no other process.
        landmarks: Points of the ball at or near which ``f`` has narrow features. Every search includes them.
    """
    started = time.perf_counter()
    with Team(group) as team, torch.no_grad(), progress_bar(progress) as report:
        space = require_symmetric(space)
        if grid is not None:
            center, radius = _ball_of(grid, space, center, radius)
        radius, limit = positive("radius", radius), Limit(max_width)
        tol = None if tol is None else positive("tol", tol)
        center, activation = space._center(center, device), activations.get(activation)
        rho = default_wavelet(activation, space.rank) if rho is None else rho
        pairing = admissible_pairing(activation, rho, space.rank)
        if grid is None:
            limit.check(*_least_size(space, radius), ADVICE, bound="at least")
        check_dimension(space, black_box=not isinstance(f, Target) or f.transform is None)
        space._check_ball(center, radius)
        ball = GeodesicBall(space, center, radius)
        landmarks = ball.read_landmarks(landmarks)
        team.agree(
            {
                "space": (space, space._length_scale),
                "radius": radius,
                "center": center,
                "tol": tol,
                "activation": (activation, activation(torch.arange(-8.0, 9.0, dtype=torch.float64) / 3).tolist()),
                "rho": (rho, pairing),
                "grid": grid,
                "normalize": bool(normalize),
                "device": center.device.type,
                "max_width": limit.given,
                "landmarks": landmarks,
            }
        )

        report("finding the support and bandwidth of f", 0.0)
        checked = CheckedTarget(space, f)
        support = locate(checked, center, radius, landmarks)
        team.agree({"f": checked(support.landmarks)})
        search = ErrorSearch(ball, checked, landmarks)
        if search.size > 2 * support.size:
            support = locate(checked, center, radius, torch.cat([landmarks, ball.points(search.scan.highest[None])]))
        spectrum, remark = spectrum_of(checked, support), None
        if tol is None:
            usual = _usual_tolerance(space, activation) * support.size
            tol, remark = default_tolerance(usual, 2 * SAFETY * spectrum.rounding, support.size, support)

        def prepare(spectrum: Spectrum) -> Refinement:
            spectrum.survey(tol / SAFETY)
            team.agree({"the transform of f": spectrum.pilot(center.new_ones(1, space.rank))})
            planner = Planner(spectrum, activation, rho, pairing, center, radius)
            return Refinement(search, planner, tol, 1.0 if normalize else pairing, limit, report, started, team)

        fading = Fading(spectrum, center, radius, tol)
        run = prepare(fading.within_range())
        if grid is None:
            run = fading.run_best(run, prepare)
        else:
            grid = dataclasses.replace(grid, radius=radius, center=center)
            nodes = run.nodes(grid)
            limit.check(nodes.width, nodes.boundary_size, "use a coarser grid")
            run.build(grid, max(tol / SAFETY, run.spectrum.floor))
            run.obstacle = "the given grid is not refined"
        best, history = run.conclude()

    if best.error > tol:
        worst = ", ".join(f"{entry:.6g}" for entry in ball.points(best.worst).flatten().tolist())
        message = f"the network's error is {best.error:.2e} at the point ({worst}), above tol={tol:.2e}: {run.obstacle}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    elif remark is not None:
        warnings.warn(remark, ConvergenceWarning, stacklevel=2)
    return Reconstruction(
        network=best.network,
        error=best.error,
        converged=best.error <= tol,
        history=history,
        pairing=pairing,
        rho=rho,
        grid=best.grid,
        tol=tol,
        faded=run.spectrum is not spectrum,
        resolution=search.scan.resolution,
        probed=support.probed,
    )


def _usual_tolerance(space: SymmetricSpace, activation: Activation) -> float:
    smooth = {1: 5e-14, 2: 5e-14, 3: 5e-9 if activation.pole_order else 5e-11, 4: 1e-4}.get(space.dim, 2e-3)
    return max(smooth, 5e-4 if activation.pole_order == 1 else 5e-7) if activation.homogeneous else smooth


def _least_size(space: SymmetricSpace, radius: float) -> tuple[float, int]:
    """The neurons and boundary points for two digits of the simplest function: each point's must cover the ball."""
    boundary = space._boundary_size(math.ceil(space._boundary_resolution(radius, 0.0, 4.6)))
    return min(boundary, 1e200) * 20.0 * (1 + min(radius / space._length_scale, 200)) ** space.rank, boundary


def _ball_of(grid: Grid, space: SymmetricSpace, center: Any, radius: float) -> tuple[Any, float]:
    """A grid that names its ball decides it, unless the call names another."""
    if not isinstance(grid, Grid):
        raise TypeError(f"grid must be a geomnn.Grid, not {grid!r}")
    if grid.radius is not None and radius is not _DEFAULT_RADIUS and radius != grid.radius:
        raise ValueError(f"radius={radius} contradicts the grid, which serves the radius {grid.radius}")
    if grid.center is not None and center is not None:
        if not torch.equal(space._center(center, "cpu"), space._center(grid.center)):
            raise ValueError(f"center contradicts the grid, which serves the centre {grid.center}")
        return center, grid.radius or radius
    return center if grid.center is None else grid.center, grid.radius or radius
