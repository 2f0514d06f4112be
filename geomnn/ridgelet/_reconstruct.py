"""From a function to a network, with no training.

The reconstruction formula says that ``S[R[f]] = ((sigma,rho)) f``. A quadrature of the integral ``S`` is a finite
network. So the algorithm is:

1. Transform. ``ridgelet_transform`` finds the support, size and noise of ``f``, and gives ``R[f]``.
2. Choose a grid in ``(a, u, b)`` (``_planning``). The scales and biases follow from the spectrum of ``f`` at a few
   boundary points, and from the Fourier transforms of ``sigma`` and ``rho``. The boundary resolution is a guess.
3. Synthesise. ``synthesize`` evaluates ``R[f]`` on the grid, and returns the quadrature of ``S`` as a network.
4. Measure. A search finds the largest difference from ``f`` on the ball (``_measure``).
5. Refine (``_refinement``). The first grids are coarse and cheap, and their errors correct the guess of step 2. Go back
   to step 2 until the error is within the tolerance, stops falling, or the next network would pass a limit.

Two things wrap this loop. If what lies outside the ball is the obstacle, it runs on ``f`` times a window
(``_window``). With several processes, each runs the whole loop, and they divide the sums of steps 3 and 4.

The error budget has three terms, all of them absolute errors in the values of the network:

``tol``
    What the user allows.
``accuracy``
    What each source of error is allowed for one grid. The sources are the cuts of the support and of the spectrum of
    ``f``; the steps across and along the horospheres; and the rules for the frequencies, the boundary, the directions,
    the scales, the biases and the network's tables. So the final accuracy is ``tol / ERROR_SOURCES``, a tenth.
``floor``
    The best accuracy that ``f`` admits. It is the largest of ``noise_floor``, from the noise or rounding in ``f``;
    ``tail_floor``, from what is left of ``f`` where float64 ends; and what an affordable bandwidth leaves of a rough
    ``f``. No accuracy goes below it.

The budget only steers the grids. The error that is reported is the measured one, and rests on none of these estimates.
"""

import functools
import time
import warnings
from typing import Any

import torch

from .._util.arguments import ConvergenceWarning, Device
from .._util.distributed import Processes
from .._util.progress import Report, progress_bar
from ..activations import Activation, Sigma
from ..harmonic import MOST_LANDMARKS, CheckedTarget, Function, Target
from ..manifolds import SymmetricSpace
from ._grid import Grid
from ._measure import Measurements
from ._pairing import blame_transform, require_true_transform
from ._refinement import Refinement
from ._request import DEFAULT_RADIUS, Request
from ._result import Reconstruction
from ._sup_norm import ErrorSearch
from ._synthesis import synthesize
from ._transform import RidgeletTransform, ridgelet_transform
from ._wavelet import Wavelet
from ._window import Run, run_with_best_window


def reconstruct(
    space: SymmetricSpace,
    f: Function | Target,
    *,
    radius: float = DEFAULT_RADIUS,
    center: Any = None,
    tol: float | None = None,
    activation: str | Activation | Sigma = "tanh",
    rho: Wavelet | None = None,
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
        space: A symmetric space of noncompact type, a flat one, or a product of them.
        f: Maps float64 points ``(n, *point_shape)`` to ``n`` values, real or complex. It is called on the whole space.
        radius: The ball's geodesic radius. The network is accurate on the ball alone.
        center: The ball's centre, of shape ``point_shape``; by default the origin.
        tol: The absolute error allowed. The default is relative to the size of ``f``: 5e-14 on the disk; 5e-11 in
            dimension 3, or 5e-9 if the activation does not decay; 1e-4 in dimension 4 and 2e-3 above; no less
            than 5e-7 for ReLU and 5e-4 for the step, and more for other activations with a kink. Noise in ``f`` raises
            it, up to 1e-3, with a warning if that costs more digits than rounding does.
        activation: A built-in name, an elementwise function of tensors, or an ``Activation``.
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
        landmarks: Points ``(k, *point_shape)`` of the ball at or near which ``f`` has narrow features. Every search
            includes them.

    Returns:
        A ``Reconstruction``, with the ``network`` and its measured ``error``.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> result = gm.reconstruct(disk, lambda x: (1 - x.square().sum(-1)) ** 4, radius=1.5, tol=1e-6)
        >>> result.network(torch.tensor([[0.5, 0.0]], dtype=torch.float64)).detach()  # 0.75^4
        tensor([0.3164], dtype=torch.float64)
    """
    started = time.perf_counter()
    with Processes(group) as processes, torch.no_grad(), progress_bar(progress) as report:
        request = Request(space, f, radius, center, tol, activation, rho, grid, normalize, device, max_width, landmarks)
        processes.agree(request.facts())
        report("finding the support and bandwidth of f", 0.0)
        checked = CheckedTarget(request.space, f)
        search = ErrorSearch(request.ball, checked, request.landmarks)
        transform = _transform(request, search, f)
        support = transform.fhat._spectrum.support
        processes.agree({"f": search.f(support.landmarks)})
        tol, remark = request.tolerance(transform.fhat._spectrum)
        require_true_transform(request.activation, request.rho, tol, support.size)
        run = run_with_best_window(
            Refinement(request, transform, tol),
            functools.partial(_transform, request, search, is_windowed=True),
            functools.partial(_run, search, processes, report, started),
        )
        best, history = run.measurements.conclude()

    if best.error > tol:
        worst = ", ".join(f"{entry:.6g}" for entry in request.ball.points(best.worst).flatten().tolist())
        obstacle = blame_transform(request.activation, request.rho, best.error, support.size) or run.refinement.obstacle
        remark = f"the network's error is {best.error:.2e} at the point ({worst}), above tol={tol:.2e}: {obstacle}"
    if remark is not None:
        warnings.warn(remark, ConvergenceWarning, stacklevel=2)
    return Reconstruction(
        network=best.network,
        error=best.error,
        converged=best.error <= tol,
        history=history,
        pairing=request.pairing,
        rho=request.rho,
        grid=best.grid,
        tol=tol,
        faded=run.refinement.transform is not transform,
        resolution=search.scan.resolution,
        probed=support.probed,
        calls=checked.calls + transform.calls,
    )


def _transform(
    request: Request, search: ErrorSearch, f: Function | Target, *, is_windowed: bool = False
) -> RidgeletTransform:
    """Step 1, with what the search's dense scan has seen. A peak that the transform's probes missed is a landmark."""
    ball = request.ball
    options: dict[str, Any] = {"tol": request.tol, "center": ball.center, "radius": ball.radius, "verify": False}
    transform = ridgelet_transform(ball.space, f, request.rho, landmarks=request.landmarks, **options)
    if not is_windowed and search.size > 2 * transform.fhat._spectrum.support.size:
        landmarks = torch.cat([ball.points(search.scan.highest[None]), request.landmarks])[:MOST_LANDMARKS]
        calls = transform.calls
        transform = ridgelet_transform(ball.space, f, request.rho, landmarks=landmarks, **options)
        transform.fhat._spectrum.f.calls += calls
    transform.fhat._spectrum.mark(*search.known_values())
    return transform


def _run(
    search: ErrorSearch, processes: Processes, report: Report, started: float, refinement: Refinement, most_work: float
) -> Run:
    """Steps 2 to 5. It breaks off if the final network would take more than ``most_work`` calls of ``f``."""
    request = refinement.request
    measurements = Measurements(search, refinement.tol, request.factor, processes, started)
    for grid, accuracy in refinement.grids(measurements, most_work):
        network = synthesize(
            request.space,
            refinement.transform,
            grid,
            activation=request.activation,
            factor=request.factor / request.pairing,
            fold=True,
            accuracy=accuracy,
            max_width=request.limit.given,
            progress=report,
            group=processes,
        )
        measurements.add(network, grid, accuracy)
    return Run(refinement, measurements)
