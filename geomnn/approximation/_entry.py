"""``approximate``: reading the request, and handing it to a method."""

import math
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import activations
from .._util.arguments import ConvergenceWarning, Device, positive, truth, whole
from .._util.progress import progress_bar
from ..activations import Activation, Sigma
from ..harmonic import Function, Target, require_symmetric
from ..manifolds import SymmetricSpace, variables
from ..nn import warn_of_factor
from ..ridgelet import DEFAULT_RADIUS, Wavelet, admissible_pairing, blame_transform
from ._constructive import follow_the_proof, sample
from ._domain import Ball, Domain, Points
from ._fitted import Greedy, Importance, RandomFeatures, Refined, Smallest
from ._result import Approximation
from ._trials import Goal, Trials

# A thorough search of a ball holds 65,536 points, which is a gigabyte for each copy at this dimension.
_MOST_DIMENSIONS = 2048
# A fit of so many neurons factorises a matrix of 4 GB.
_MOST_FITTED = 10_000
# A fit of so many neurons takes a processor about a minute, and an accelerator millions of tiny kernels.
_MOST_ON_HOST = 256
# The least default tolerance where the error falls slowly with the width, relative to the size of f.
_SLOW_TOLERANCE = 0.1


class Method(NamedTuple):
    """How to run it, its default ``max_width`` and tolerance (relative to the size of ``f``), and its most neurons.

    A ``fitted`` method solves for its output weights. One that ``transforms`` has a wavelet.
    """

    run: Callable[[Trials, Activation], object]
    max_width: int
    relative: float
    widest: int = _MOST_FITTED
    fitted: bool = True
    transforms: bool = False


METHODS = {
    "auto": Method(lambda *task: Smallest(*task).run(), 2500, 1e-2),
    "refined": Method(lambda *task: Refined(*task).run(), 2500, 1e-2),
    "greedy": Method(lambda *task: Greedy(*task).run(), 2500, 1e-2),
    "random": Method(lambda *task: RandomFeatures(*task).run(), 2500, 3e-2),
    "importance": Method(lambda *task: Importance(*task).run(), 2500, 3e-2, transforms=True),
    "sampling": Method(sample, 65_536, 0.5, 50_000_000, fitted=False, transforms=True),
    "ridgelet": Method(follow_the_proof, 20_000_000, 5e-2, 1_000_000_000, fitted=False, transforms=True),
}


def approximate(
    space: SymmetricSpace,
    f: Function | Target | Any,
    *,
    radius: float = DEFAULT_RADIUS,
    center: Any = None,
    points: Any = None,
    tol: float | None = None,
    width: int | None = None,
    activation: str | Activation | Sigma = "tanh",
    method: str = "auto",
    seed: int = 0,
    device: Device = None,
    progress: bool = False,
    max_width: int | None = None,
    landmarks: Any = None,
    rho: Wavelet | None = None,
    weighted: bool = True,
) -> Approximation:
    """A finite network within ``tol`` of a continuous ``f`` on a geodesic ball, or on given points.

    ``f`` need not be smooth. A search for the worst point measures each network; it can miss a feature narrower than
    the result's ``resolution``. If ``tol`` cannot be met, the best network comes back with a ``ConvergenceWarning``
    and its true error. One with fitted output weights is never worse than the zero network.

    Args:
        space: A symmetric space.
        f: Maps float64 points ``(n, *point_shape)`` to ``n`` values, real or complex. It is called in the closed ball
            alone, or at the ``points`` alone. With ``points`` it may be the array of the values there.
        radius: The ball's geodesic radius.
        center: The ball's centre, of shape ``point_shape``; by default the origin.
        points: A compact set in place of the ball, of shape ``(..., *point_shape)``. The network promises nothing
            between them.
        tol: The absolute error allowed. The default is a share of the largest ``|f|``: 1% for the first three
            methods, 3% for the next two, 50% for ``"sampling"`` and 5% for ``"ridgelet"``; at least 10% above three
            dimensions or with the step activation.
        width: Return the best network found with this many neurons; for ``"ridgelet"``, with at most so many.
            ``tol`` then only judges the result.
        activation: A built-in name, an elementwise function of tensors, or an ``Activation``. One without a
            Fourier transform, such as ``torch.sin``, serves the methods that take none.
        method: ``"auto"`` is ``"refined"``, and then removes neurons while ``tol`` holds. ``"refined"`` moves greedy
            neurons by Levenberg-Marquardt. ``"greedy"`` picks them from random pools. ``"random"`` draws them blindly,
            and ``"importance"`` from ``|R[f]|``. All these fit the output weights. ``"sampling"`` draws from
            ``|R[f]|`` and fits nothing. ``"ridgelet"`` follows the proof: extend, cut off, mollify, transform,
            discretise.
        seed: The same seed gives the same network.
        device: Where ``f`` is called and the network is returned; by default that of ``center`` or ``points``, or the
            CPU. Small fits run on the host in between: see docs/approximate.md.
        progress: Show a progress bar, in the notebook or on standard error.
        max_width: The search stops at this many neurons: by default 2,500 for the fitted methods, 65,536 for
            ``"sampling"`` and 2e7 for ``"ridgelet"``. It never passes 10,000, 5e7 and 1e9.
        landmarks: Points ``(..., *point_shape)`` of the ball at or near which ``f`` has narrow features. Every search
            includes them.
        rho: The wavelet of ``"ridgelet"``, ``"sampling"`` and ``"importance"``. By default the first has that of
            ``reconstruct``, and the others choose one that makes ``R.norm(1) / |((sigma,rho))|`` small.
        weighted: False leaves the factor ``exp(varrho . <x,u>)`` out of every neuron, as a high dimension or a large
            ball needs. With True, a fit warns if that factor spans four orders of magnitude on the ball or the points.
            ``"sampling"`` and ``"ridgelet"`` discretise an integral that has it, and refuse False.

    Returns:
        An ``Approximation``, with the ``network`` and its measured ``error``.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> x = torch.tensor([[0.0, 0.0], [0.3, 0.0], [0.0, -0.4]], dtype=torch.float64)
        >>> result = gm.approximate(disk, [1.0, 2.0, -1.0], points=x, tol=1e-3, method="greedy")
        >>> [round(value, 2) for value in result.network(x).tolist()]
        [1.0, 2.0, -1.0]
    """
    started = time.perf_counter()
    # The fitted methods need no transform, so they also take the symmetric spaces that require_symmetric refuses.
    if not isinstance(space, SymmetricSpace):
        require_symmetric(space)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    space = space._frozen()
    activation = activations.get(activation)
    chosen = METHODS[method]
    if rho is not None:
        if not chosen.transforms:
            users = ", ".join(name for name, each in METHODS.items() if each.transforms)
            raise ValueError(f"method={method!r} takes no transform and has no use for rho; those that do are {users}")
        admissible_pairing(activation, rho, space.rank)
    weighted = truth("weighted", weighted)
    check_form(method, weighted)
    tol = None if tol is None else positive("tol", tol)
    width = None if width is None else whole("width", width, 1)
    most = chosen.max_width if max_width is None else whole("max_width", max_width, 1)
    if space.dim > _MOST_DIMENSIONS:
        raise ValueError(
            f"space has dimension {space.dim:,}, and approximate is limited to {_MOST_DIMENSIONS:,}; "
            "train a geomnn.nn.HorosphericalNetwork instead"
        )
    if width is not None and width > chosen.widest:
        raise ValueError(
            f"width={width:,} is past the limit of {chosen.widest:,} for method={method!r}, whatever max_width is; "
            "ask for fewer neurons, or use geomnn.reconstruct for a smooth f"
        )
    most = min(most, chosen.widest)
    if width is not None and width > most:
        raise ValueError(f"width={width:,} is past max_width={most:,} for method={method!r}; raise max_width")
    generator = torch.Generator().manual_seed(whole("seed", seed, 0) % 2**64)

    with torch.no_grad(), progress_bar(progress) as report:
        on_host = chosen.fitted and not chosen.transforms and _suits_host(space, activation, width or max_width)
        function = f.f if isinstance(f, Target) else f
        domain = _domain(space, function, radius, center, points, landmarks, device, on_host)
        if weighted and chosen.fitted:
            warn_of_factor(space, *domain.factor_range(), stacklevel=2)
        if tol is None:
            tol = _default_tolerance(chosen, domain, activation) if width is None else math.inf
        # A fit takes the mean of the values at a repeated point, so it can do no better than their scatter.
        aim = tol if tol > domain.scatter else tol + domain.scatter
        goal = Goal(aim, width, most, budgeted=width is None and max_width is None, weighted=weighted)
        trials = Trials(domain, goal, generator, report, started)
        trials.rho = rho
        chosen.run(trials, activation)
        best, history = trials.conclude(fitted=chosen.fitted)

    if best.error > tol:
        obstacle = trials.obstacle if width is None else f"width={width:,} is too few neurons"
        if aim > tol:
            obstacle = f"the values at a repeated point differ from their mean by up to {domain.scatter:.2e}"
        if trials.rho is not None and not chosen.fitted:
            mistake = blame_transform(activation, trials.rho, best.error, domain.size)
            obstacle += f", and {mistake}" if mistake else ""
        if weighted and chosen.fitted and domain.has_narrow_factor:
            obstacle += "; weighted=False usually does better on a ball so large, or in so many dimensions"
        message = f"the network's error is {best.error:.2e}, above tol={tol:.2e}: {obstacle}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Approximation(
        network=best.network.to(domain.home),
        error=best.error,
        converged=best.error <= tol,
        history=history,
        tol=tol,
        method=method,
        bandwidth=best.bandwidth,
        resolution=domain.resolution,
        probed=domain.radius,
        size=domain.size,
        rho=trials.rho,
        norm=trials.norms.get(best.bandwidth),
    )


def check_form(method: str, weighted: bool) -> None:
    """Refuse ``weighted=False`` for any method but those that fit their output weights."""
    fitted = [name for name, each in METHODS.items() if each.fitted]
    if not weighted and method not in fitted:
        raise ValueError(
            f"method={method!r} discretises the ridgelet integral, whose neurons have the factor exp(varrho . <x,u>); "
            f"with weighted=False the methods are {', '.join(fitted)}"
        )


def _domain(
    space: SymmetricSpace,
    f: Function,
    radius: float,
    center: Any,
    points: Any,
    landmarks: Any,
    device: Device,
    on_host: bool,
) -> Domain:
    if points is None:
        if not callable(f):
            raise TypeError(f"f must be a function, not {type(f).__name__}; an array of values needs points=")
        return Ball(space, f, space._center(center, device), positive("radius", radius), landmarks, on_host)
    if landmarks is not None:
        raise ValueError("landmarks guide the search of a ball; on given points the error is exact, so add them there")
    if center is not None or radius is not DEFAULT_RADIUS:
        raise ValueError("give either points, or a ball by its radius and center, not both")
    return Points(space, f, points, device, on_host)


def _suits_host(space: SymmetricSpace, activation: Activation, most: int | None) -> bool:
    """Whether a fit with at most so many neurons is small. Without a limit, its budget of work keeps it so.

    A space or an activation of the user's own may hold tensors on the device, and so has to be called there.
    """
    is_built_in = activation._is_built_in
    is_built_in &= all(type(part).__module__.startswith(("geomnn.", "torch.")) for part in space.modules())
    return is_built_in and all(tensor.is_cpu for tensor in variables(space)) and (most or 0) <= _MOST_ON_HOST


def _default_tolerance(method: Method, domain: Domain, activation: Activation) -> float:
    """It is positive even if ``f`` is zero."""
    is_step = activation.homogeneous and activation.pole_order == 1
    converges_slowly = domain.space.dim > 3 or is_step
    relative = max(method.relative, _SLOW_TOLERANCE) if converges_slowly else method.relative
    return relative * domain.size or 1e-300
