"""Users' functions: wrapping them, and checking what they return."""

import contextlib
import functools
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from .._util.arguments import Device, as_tensor, first_row, row_name
from ..manifolds import SymmetricSpace

if TYPE_CHECKING:
    from ._samples import FittedTarget

Function = Callable[[Tensor], Tensor]
Transform = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Target:
    """A function with, optionally, its known Helgason-Fourier transform.

    ``transform(lam, u)`` takes ``(..., rank)`` and ``(..., *boundary_shape)`` with the same leading axes. One that lets
    them broadcast is called so, which is much quicker. Targets add, subtract and scale, and their transforms follow.

    Attributes:
        f: Maps points ``(n, *point_shape)`` to ``n`` values, real or complex.
        transform: ``fhat(lam, u) = int f(x) exp((-i lam + varrho) . <x,u>) dx``, or None if it is not known.

    Example:
        >>> gaussian = gm.Target(
        ...     lambda x: torch.exp(-x.square().sum(-1)),
        ...     lambda lam, u: torch.pi * torch.exp(-lam.square().sum(-1) / 4),
        ... )
        >>> twice = gaussian + gaussian
        >>> twice(torch.zeros(1, 2)), twice.transform(torch.zeros(1, 1), torch.tensor([[1.0, 0.0]]))
        (tensor([2.]), tensor([6.2832]))
    """

    f: Function
    transform: Transform | None = None

    @staticmethod
    def from_samples(space: SymmetricSpace, x: Any, y: Any, *, device: Device = None) -> "FittedTarget":
        """A smooth decaying function near the noisy values ``y`` at the points ``x``, with a known transform.

        It is ``sum_j w_j k_t(x_j, .)``, fitted by ridge regression on at most 1,000 of the points, where ``k_t`` is
        ``space.heat_kernel``. The time ``t`` and the ridge maximise the marginal likelihood. A sparse fit with the
        times ``t/2``, ``t`` and ``2t`` takes its place if that predicts better. Away from the samples the function is
        an extrapolation, and so is the share of the transform that comes from there.

        Args:
            space: A symmetric space that has a ``heat_kernel``.
            x: From 2 to 20,000 points, of shape ``(..., *point_shape)``. A repeated one counts once, with its mean,
                also if its copies differ by rounding.
            y: Their values, real or complex, of shape ``(...)``.
            device: Where to compute; by default that of ``x``.

        Returns:
            A target with five more attributes. ``held_out_error`` is the root mean square difference between each
            ``y`` and a fit without its point, so it includes the noise. ``noise`` is the estimated deviation of
            that. ``time`` is ``t``. The samples lie within ``radius`` of ``center``. The held-out error holds for
            points that lie as the samples do; between clusters of samples the error can be far larger.
        """
        from ._samples import from_samples

        return from_samples(space, x, y, device)

    def __call__(self, x: Any) -> Tensor:
        """Compute ``f`` at points ``x`` of shape ``(n, *point_shape)``."""
        return self.f(as_tensor(x, name="x"))

    def __add__(self, other: "Target") -> "Target":
        if not isinstance(other, Target):
            return NotImplemented
        first, second = self.transform, other.transform
        transform = None if first is None or second is None else functools.partial(_sum, first, second)
        return Target(functools.partial(_sum, self.f, other.f), transform)

    def __mul__(self, factor: complex) -> "Target":
        if not isinstance(factor, numbers.Complex):
            return NotImplemented
        transform = None if self.transform is None else functools.partial(_scaled, factor, self.transform)
        return Target(functools.partial(_scaled, factor, self.f), transform)

    __rmul__ = __mul__

    def __neg__(self) -> "Target":
        return self * -1

    def __sub__(self, other: "Target") -> "Target":
        return self + -other if isinstance(other, Target) else NotImplemented


# Functions here are combined by ``partial`` and not by closures, so that targets and transforms can be pickled.
def _sum(first: Callable[..., Tensor], second: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
    return first(*arguments) + second(*arguments)


def _scaled(factor: complex, function: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
    return factor * function(*arguments)


def from_numpy(g: Callable[..., Any]) -> Callable[..., Tensor]:
    """Wrap a function of NumPy arrays, so that it takes and returns tensors on any device.

    Args:
        g: Takes NumPy arrays and returns one. No gradient passes through it.

    Returns:
        A function of tensors, whose result is on the device of its first argument.

    Example:
        >>> import numpy
        >>> f = gm.from_numpy(lambda x: numpy.exp(-numpy.square(x).sum(-1)))
        >>> f(torch.tensor([[0.0, 0.0], [1.0, 0.0]], dtype=torch.float64))
        tensor([1.0000, 0.3679], dtype=torch.float64)
    """
    return functools.partial(_through_numpy, g)


def _through_numpy(g: Callable[..., Any], *arguments: Tensor) -> Tensor:
    tensors = [as_tensor(argument) for argument in arguments]
    values = g(*(tensor.detach().cpu().numpy().copy() for tensor in tensors))
    return torch.from_numpy(np.array(values, order="C")).to(tensors[0].device)


def read_values(name: str, given: Any, batch: tuple[int, ...], device: torch.device) -> Tensor:
    """A user's array of one finite value for each of a ``batch`` of points, flat, in float64 or complex128."""
    try:
        array = (given * 1.0).filled(np.nan) if np.ma.isMaskedArray(given) else given
        values = array.detach() if isinstance(array, Tensor) else torch.from_numpy(np.array(array, order="C"))
    except (TypeError, ValueError) as error:
        raise NotTensorError(f"{name} must be an array of numbers, one for each point ({error})") from error
    if values.shape not in (batch, (*batch, 1)):
        raise ValueError(f"{name} must have one value for each point: shape {tuple(batch)}, not {tuple(values.shape)}")
    values = values.to(device, torch.complex128 if values.is_complex() else torch.float64).reshape(batch)
    if (row := first_row(~values.isfinite())) is not None:
        raise ValueError(
            f"{row_name(name, row)} is {'NaN' if values[row].isnan() else 'infinite'}; leave that point out"
        )
    return values.resolve_conj().flatten()


class NotTensorError(TypeError, ValueError):
    """A function does not work on tensors. Like all other bad input, it can be caught as a ValueError."""


class NotFiniteError(ValueError):
    """A function returned NaN or infinity."""


def checked_call(name: str, function: Callable[..., Any], *arguments: Tensor) -> Tensor:
    """One finite float64 or complex128 value for each row of the arguments, or an error that says why not.

    The function may overwrite its arguments.
    """
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {type(function).__name__}")
    hint = f"wrap a function written for NumPy as geomnn.from_numpy({name})"
    try:
        with torch.no_grad():
            values = _in_own_precision(function, arguments)
    except (TypeError, AttributeError, ValueError, RuntimeError) as error:
        if _accepts_arrays(function, arguments):
            raise NotTensorError(f"{name} works on arrays but fails on tensors ({error}); {hint}") from error
        error.add_note(f"{name} was called on a batch of shape {tuple(arguments[0].shape)}, for one value a row")
        raise
    count = len(arguments[0])
    if not isinstance(values, Tensor):
        raise NotTensorError(f"{name} returned {type(values).__name__}, not a tensor of {count} values; {hint}")
    if values.shape != (count,):
        raise ValueError(
            f"{name} must return one value for each row: given shape {tuple(arguments[0].shape)}, "
            f"it returned shape {tuple(values.shape)} instead of ({count},)"
        )
    values = values.detach().to(arguments[0].device, torch.complex128 if values.is_complex() else torch.float64)
    if not values.sum().isfinite() and (row := first_row(~values.isfinite())) is not None:
        where = ", ".join(str(argument[row].tolist()) for argument in arguments)
        raise NotFiniteError(f"{name} returned {'NaN' if values[row].isnan() else 'infinity'} at {where}")
    return values


def _in_own_precision(function: Callable[..., Any], arguments: tuple[Tensor, ...]) -> Any:
    """Call in float64. A module of lower precision refuses that, as does a function that wraps one."""
    try:
        return function(*(argument.clone() for argument in arguments))
    except RuntimeError as error:
        weights = function.parameters() if isinstance(function, torch.nn.Module) else ()
        dtype = next((weight.dtype for weight in weights if weight.is_floating_point()), torch.float32)
        try:
            return function(*(argument.to(dtype, copy=True) for argument in arguments))
        except RuntimeError:
            raise error from None


def _accepts_arrays(function: Callable[..., Any], arguments: tuple[Tensor, ...]) -> bool:
    try:
        return isinstance(function(*(argument.cpu().numpy().copy() for argument in arguments)), np.ndarray)
    except Exception:
        return False


def tabulated(transform: Transform, lam: Tensor, u: Tensor) -> Transform:
    """``transform`` as a map from ``m`` frequencies and ``k`` boundary points to a table ``(k, m)``.

    If the trial ``lam`` and ``u`` show that it broadcasts, what depends on one of them alone is worked out once.
    """
    expected = _by_pairs(transform, lam, u)
    with contextlib.suppress(Exception):
        if (_broadcast(transform, lam, u) - expected).abs().max() < 1e-13 * expected.abs().max():
            return functools.partial(_broadcast, transform)
    return functools.partial(_by_pairs, transform)


def _by_pairs(transform: Transform, lam: Tensor, u: Tensor) -> Tensor:
    pairs = lam.repeat(len(u), 1), u.repeat_interleave(len(lam), 0)
    return checked_call("transform", transform, *pairs).view(len(u), -1)


def _broadcast(transform: Transform, lam: Tensor, u: Tensor) -> Tensor:
    with torch.no_grad():
        values = transform(lam[None].clone(), u[:, None].clone()).expand(len(u), len(lam))
    return values.to(lam.device, torch.complex128) if values.sum().isfinite() else _by_pairs(transform, lam, u)


class CheckedTarget:
    """A user's function on a space, with every call checked. ``calls`` counts the points at which it was evaluated."""

    calls = 0

    def __init__(self, space: SymmetricSpace, f: Function | Target) -> None:
        self.space = space
        self.target = f if isinstance(f, Target) else Target(f)
        self.is_complex = False

    def __call__(self, x: Tensor) -> Tensor:
        self.calls += len(x)
        try:
            values = checked_call("f", self.target.f, x)
        except NotFiniteError as error:
            raise ValueError(
                f"{error}. It must be finite and decay on the whole space; "
                "geomnn.approximate is for a function that is known on a ball alone"
            ) from None
        self.is_complex |= values.is_complex()
        return values
