"""A proved bound on a network's error over a whole ball. The proof is in ``geomnn.exact._certificate``."""

import math
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import torch
from torch import Tensor

from . import activations
from ._util.arguments import ConvergenceWarning, finite, positive, shaped
from ._util.progress import progress_bar
from .harmonic import scatter
from .manifolds import SymmetricSpace

_MOST_NEURONS = 250_000
# A certificate shows three digits. Rounding is reported once its estimate, which is pessimistic, reaches the second.
_HARMLESS_ROUNDING = 0.01
# The points at which rounding is estimated, and the step of the difference that stands for sigma' there (empirical).
_ROUNDING_POINTS = 128
_DIFFERENCE_STEP = 1e-3
# The pairs of a point and a neuron that this estimate holds in memory at once.
_ROUNDING_BLOCK = 2**20
# A call that misses the sum by more than this multiple of the estimate is not put down to rounding (empirical).
_ROUNDING_MARGIN = 100


@dataclass(frozen=True, eq=False)
class Certificate:
    """Proved bounds on a network's largest error over a ball, which ``certify`` returns.

    The statement is ``lower <= sup |net - f| <= upper``, with the supremum over the closed geodesic ball.

    Attributes:
        lower: The error is at least this at some point of the ball.
        upper: The error is at most this at every point of the ball.
        radius: The ball's geodesic radius.
        center: Its centre, of shape ``space.point_shape``.

    Example:
        >>> import math, sympy
        >>> zero = gm.nn.HorosphericalNetwork(gm.PoincareBall(2), 1).double()
        >>> _ = torch.nn.init.zeros_(zero.c)
        >>> x, y = sympy.symbols("x y")
        >>> proof = gm.certify(zero, sympy.Lambda((x, y), x), radius=1)
        >>> proof.lower <= math.tanh(1 / 2) <= proof.upper  # the largest x within distance 1 of the origin
        True
    """

    lower: float
    upper: float
    radius: float
    center: Tensor

    def __repr__(self) -> str:
        """The digits shown are rounded outwards, so the line is itself true."""
        lower = Context(3, ROUND_FLOOR).create_decimal_from_float(self.lower)
        upper = Context(3, ROUND_CEILING).create_decimal_from_float(self.upper)
        ball = f"within {self.radius} of {self.center.tolist()}"
        return f"Certificate({float(lower):.3g} <= sup |net - f| <= {float(upper):.3g}, {ball})"


def _activation_name(given: Any, proved: Collection[str]) -> str:
    """A name proves nothing, so the activation must be the built-in one itself."""
    activation = activations.get(given)
    if not activation._is_built_in:
        cause = f"your own activation {activation.name!r} is known only by its values"
    elif activation.name not in proved:
        cause = f"the proof has not been written for {activation.name}"
    else:
        return activation.name
    names = ", ".join(name for name in activations.NAMES if name in proved)
    raise ValueError(f"certify needs one of the built-in activations {names}; {cause}")


def _check_width(width: int) -> None:
    if width > _MOST_NEURONS:
        raise ValueError(
            f"the network has {width:,} neurons, and certify takes at most {_MOST_NEURONS:,}; "
            "geomnn.approximate builds far smaller ones"
        )


def _sample(space: SymmetricSpace, radius: float, center: Tensor) -> Tensor:
    """Points of the ball. Half of them lie on the rim, where neurons are largest."""
    distances = radius * torch.linspace(0, 2, _ROUNDING_POINTS, dtype=torch.float64).clamp(max=1)
    return scatter(space, center, distances, torch.Generator().manual_seed(0))


def _sum_neurons(
    space: SymmetricSpace, activation: str, neurons: Any, weighted: bool, x: Tensor
) -> tuple[Tensor, float]:
    """Their sum in float64, and about the most that their own dtype loses of it. That is an estimate, not a bound.

    To first order, a neuron errs by epsilon times its value, plus its slope times the rounding of its argument.
    """
    epsilon = torch.finfo(neurons[0].dtype).eps
    a, u, b = (part.detach().cpu().double() for part in neurons[:3])
    c = neurons[3].detach().cpu().to(torch.complex128).flatten()
    sigma = activations.get(activation)
    sums, worst = [], 0.0
    for points in x.split(max(1, _ROUNDING_BLOCK // max(1, len(b)))):
        height = space.composite_distance(points[:, None], u)
        z = (a * height).sum(-1) - b
        value = sigma(z)
        amplitude = space.amplitude(height) if weighted else 1.0
        sums.append((value * amplitude).to(c) @ c)
        slope = (sigma(z + _DIFFERENCE_STEP) - sigma(z - _DIFFERENCE_STEP)).abs() / (2 * _DIFFERENCE_STEP)
        argument = (a.abs() * (1 + height.abs())).sum(-1) + b.abs()
        errors = (value.abs() + slope * argument) * amplitude
        worst = max(worst, float((errors @ c.abs()).nan_to_num(nan=math.inf, posinf=math.inf).max()))
    return torch.cat(sums), epsilon * worst


def _discrepancy(net: torch.nn.Module, x: Tensor, sums: Tensor) -> float:
    """The most by which calling the network differs from these sums; zero if it cannot be called at these points."""
    try:
        with torch.no_grad():
            called = net(x).cpu().flatten()
    except (NotImplementedError, ValueError):
        return 0.0
    if called.shape != sums.shape:
        return math.inf
    return float((called - sums).abs().nan_to_num(nan=math.inf, posinf=math.inf).max())


def _warn_of_calls(
    net: Any, activation: str, neurons: Any, weighted: bool, radius: float, center: Tensor, upper: float
) -> None:
    """Warn if calling the network departs from the sum that was proved: by rounding, a hook or another ``forward``."""
    space, weights = net.space._frozen(), neurons[0]
    x = _sample(space, radius, center)
    sums, rounding = _sum_neurons(space, activation, neurons, weighted, x)
    discrepancy = _discrepancy(net, x.to(weights), sums)
    if max(rounding, discrepancy) <= _HARMLESS_ROUNDING * upper:
        return
    if discrepancy > _ROUNDING_MARGIN * rounding:
        departure = f"differs from that by {discrepancy:.3g} in the ball, so the bound may not hold for it"
        advice = "remove any hook, and keep forward equal to the sum over neurons()"
    else:
        departure = f"in {weights.dtype} may add rounding of up to about {max(rounding, discrepancy):.0e}"
        is_double = weights.dtype == torch.float64
        advice = "geomnn.exact.evaluate computes that sum" if is_double else "certify and call net.double()"
    warnings.warn(
        f"the bound {upper:.3g} is for the exact sum of the neurons, but calling the network {departure}; {advice}",
        stacklevel=3,
    )


def certify(net: Any, target: Any, *, radius: float, center: Any = None, progress: bool = False) -> Certificate:
    """Prove bounds on the largest error of a network over a closed geodesic ball.

    The proof is in interval arithmetic (Arb), and gives ``lower <= sup |net - target| <= upper``. It aims at
    ``upper <= 1.2 lower``. If its budget ends first, the bounds are still true and come with a ``ConvergenceWarning``.

    The bounds are for the exact sum over ``net.neurons()``, as in ``geomnn.exact.evaluate``. Calling ``net`` in
    floating point adds rounding. You get a warning if that may exceed 1% of ``upper``, as it often does in float32, or
    if a hook or a subclass is seen to change the result.

    Args:
        net: A network with one output, weighted or not, on ``PoincareBall(2)``, ``PoincareBall(3)`` or ``SPD(2)``,
            with a built-in activation. It may have 10,000 neurons, or 250,000 if they are smooth and share boundary
            points of a ``PoincareBall``, as those of ``reconstruct`` do.
        target: A ``sympy.Lambda`` of the ball's coordinates, or of ``(x11, x12, x22)``, that is continuous on the ball.
            It may have kinks, from ``Abs``, ``Max``, ``Min``, roots and distances. Any assumptions on its symbols must
            hold on the whole ball.
        radius: The ball's geodesic radius.
        center: Its centre; the origin by default.
        progress: Show a progress bar, in the notebook or on standard error.

    Returns:
        A ``Certificate``.

    Raises:
        ValueError: If the network is not of that kind, or the target cannot be enclosed on the ball.

    Example:
        >>> import sympy
        >>> net = gm.approximate(gm.PoincareBall(2), lambda p: p[:, 0] * p[:, 1], radius=0.5, tol=0.02).network
        >>> x, y = sympy.symbols("x y")
        >>> gm.certify(net, sympy.Lambda((x, y), x * y), radius=0.5).upper < 0.025
        True
    """
    from . import exact

    if not all(hasattr(net, name) for name in ("neurons", "space", "activation")):
        hint = "; pass its .network" if hasattr(net, "network") else ""
        raise TypeError(f"net must have neurons(), space and activation, which a {type(net).__name__} lacks{hint}")
    space = net.space
    exact.require_chart(space)
    activation = _activation_name(net.activation, exact.PROVED_ACTIVATIONS)
    radius = positive("radius", radius)
    center = shaped("center", space.origin() if center is None else center, space.point_shape)
    if center.shape != space.point_shape:
        raise ValueError(f"center must be one point, of shape {space.point_shape}, not {tuple(center.shape)}")
    center = finite("center", center, space.point_shape).detach().cpu().clone()
    _check_width(getattr(net, "width", 0))
    neurons = net.neurons()
    _check_width(len(neurons[2]))
    weighted = getattr(net, "weighted", True)
    with progress_bar(progress) as report:
        lower, upper, sharp = exact.enclose_error(space, activation, neurons, weighted, target, radius, center, report)
    if not sharp:
        warnings.warn(
            f"certify spent its budget with the error between {lower:.3g} and {upper:.3g}; both bounds are proved, but "
            "the neurons are too many or too sharp, or the target too rough, to bring them closer",
            ConvergenceWarning,
            stacklevel=2,
        )
    if isinstance(net, torch.nn.Module):
        _warn_of_calls(net, activation, neurons, weighted, radius, center, upper)
    return Certificate(lower, upper, radius, center)
