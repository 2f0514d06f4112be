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
from .manifolds import SymmetricSpace

_MOST_NEURONS = 250_000
# A certificate shows three digits. Rounding is reported once its estimate, which is pessimistic, reaches the second.
_HARMLESS_ROUNDING = 0.01
# The points at which rounding is estimated, and the step of the difference that stands for sigma' there (empirical).
_ROUNDING_POINTS = 128
_DIFFERENCE_STEP = 1e-3
# The pairs of a point and a neuron that this estimate holds in memory at once.
_ROUNDING_BLOCK = 2**20


@dataclass(frozen=True, eq=False)
class Certificate:
    """``lower <= sup |net - f| <= upper``, over the closed geodesic ball of this ``radius`` about ``center``."""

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
    if activation.name not in activations.NAMES or activation != activations.get(activation.name):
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


def _rounding(space: SymmetricSpace, activation: str, neurons: Any, radius: float, center: Tensor) -> float:
    """About the most that summing the neurons in their own dtype loses on the ball. It is an estimate, not a bound.

    To first order, a neuron errs by epsilon times its value, plus its slope times the rounding of its argument.
    """
    epsilon = torch.finfo(neurons[0].dtype).eps
    a, u, b = (part.detach().cpu().double() for part in neurons[:3])
    sizes = neurons[3].detach().cpu().abs().double().flatten()
    space, sigma = space._frozen(), activations.get(activation)
    draws = torch.randn(_ROUNDING_POINTS, space.dim, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    # Half the points lie on the rim, where neurons are largest.
    distances = radius * torch.linspace(0, 2, _ROUNDING_POINTS, dtype=torch.float64).clamp(max=1)
    x = space.normal_point(center, distances[:, None] * torch.nn.functional.normalize(draws, dim=-1))
    worst = 0.0
    for points in x.split(max(1, _ROUNDING_BLOCK // max(1, len(b)))):
        height = space.composite_distance(points[:, None], u)
        z = (a * height).sum(-1) - b
        slope = (sigma(z + _DIFFERENCE_STEP) - sigma(z - _DIFFERENCE_STEP)).abs() / (2 * _DIFFERENCE_STEP)
        argument = (a.abs() * (1 + height.abs())).sum(-1) + b.abs()
        errors = (sigma(z).abs() + slope * argument) * (height @ space.varrho).exp()
        worst = max(worst, float((errors @ sizes).nan_to_num(nan=math.inf, posinf=math.inf).max()))
    return epsilon * worst


def _warn_of_rounding(rounding: float, dtype: torch.dtype, upper: float) -> None:
    if rounding <= _HARMLESS_ROUNDING * upper:
        return
    advice = "geomnn.exact.evaluate computes that sum" if dtype == torch.float64 else "certify and call net.double()"
    warnings.warn(
        f"the bound {upper:.3g} is for the exact sum of the neurons, but calling the network in {dtype} may add "
        f"rounding of up to about {rounding:.0e}; {advice}",
        stacklevel=3,
    )


def certify(net: Any, target: Any, *, radius: float, center: Any = None, progress: bool = False) -> Certificate:
    """Prove ``lower <= sup |net - target| <= upper`` over a closed geodesic ball, in Arb's ball arithmetic.

    The network is the exact sum over ``net.neurons()``, as in ``geomnn.exact.evaluate``; calling ``net`` in floats adds
    its own rounding, with a warning here if that may exceed 1% of ``upper``, as it often does in float32. The search
    aims at ``upper <= 1.2 lower``. If its budget ends first, the bounds are still true and come with a
    ``ConvergenceWarning``.

    Args:
        net: A network with one output on ``PoincareBall(2)``, ``PoincareBall(3)`` or ``SPD(2)``, with a built-in
            activation. It may have 10,000 neurons, or 250,000 if they are smooth and share boundary points of a
            ``PoincareBall``, as those of ``reconstruct`` do.
        target: A ``sympy.Lambda`` of the ball's coordinates, or of ``(x11, x12, x22)``, that is continuous on the ball.
            It may have kinks, from ``Abs``, ``Max``, ``Min``, roots and distances. Any assumptions on its symbols must
            hold on the whole ball.
        radius: The ball's geodesic radius.
        center: Its centre; the origin by default.
        progress: Show a progress bar, in the notebook or on standard error.

    Raises:
        ValueError: If the network is not of that kind, or the target cannot be enclosed on the ball.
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
    with progress_bar(progress) as report:
        lower, upper, sharp = exact.enclose_error(space, activation, neurons, target, radius, center, report)
    if not sharp:
        warnings.warn(
            f"certify spent its budget with the error between {lower:.3g} and {upper:.3g}; both bounds are proved, but "
            "the neurons are too many or too sharp, or the target too rough, to bring them closer",
            ConvergenceWarning,
            stacklevel=2,
        )
    if isinstance(net, torch.nn.Module):
        _warn_of_rounding(_rounding(space, activation, neurons, radius, center), neurons[0].dtype, upper)
    return Certificate(lower, upper, radius, center)
