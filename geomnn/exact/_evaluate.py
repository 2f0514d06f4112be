"""A finite network at any precision."""

from collections.abc import Iterator
from inspect import signature
from itertools import pairwise
from typing import Any

import mpmath
import numpy as np
from flint import arb

from ._activations import Sigma, sigma_of, step, step_at_ties
from ._adaptive_precision import bit_span
from ._arb import Ball, arb_precision, bits_for, dot, midpoint
from ._input import Array, read, read_digits, read_floats
from ._precision import public
from ._symmetric_space import SymmetricSpace
from ._twins import twin

_MOST_DIGITS = 10_000
# Neurons that are held as Python objects at one time.
_BLOCK = 1 << 14
# A wider network is listed in pieces of about this many neurons, afresh for each sum.
_MOST_LISTED, _PIECE = 50_000_000, 1 << 20
# The search for a digit of a vanishing sum goes this far past the digits asked for and the range of the input.
_LEAST_DEPTH = 1024
# A small network can afford more: this many bits over all its neurons, up to a limit for each.
_SHARED_DEPTH, _MOST_DEPTH = 1 << 22, 1 << 16


def _is_weighted(net: Any) -> bool:
    """Whether the neurons have the factor ``exp(varrho . <x,u>)``, as they do unless the network says otherwise."""
    return bool(getattr(net, "weighted", True))


def _starts(rows: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before."""
    return np.append(True, (rows[1:] != rows[:-1]).any(1))


class _Neurons:
    """A network's weights, in groups that share ``u``. The columns of ``c`` are real."""

    def __init__(self, space: SymmetricSpace, weights: Any, weighted: bool) -> None:
        a, u, b, c = (read_floats(name, part) for name, part in zip("aubc", weights, strict=True))
        if (a.shape[1:], u.shape[1:]) != ((space.rank,), space.boundary_shape):
            raise ValueError(f"the network's a and u have shapes {a.shape} and {u.shape}, which do not fit its space")
        self._space = space
        self._weighted = weighted
        self.output_shape, self.is_complex = c.shape[1:], np.iscomplexobj(c)
        u, c = u.reshape(len(b), -1), np.ascontiguousarray(c.reshape(len(b), -1)).view(np.float64)
        order = np.lexsort(u.T)
        self.a, self.u, self.b, self.c = a[order], u[order], b[order], c[order]
        fresh = _starts(self.u)
        fresh[::_BLOCK] = True
        self.edges = [*np.flatnonzero(fresh).tolist(), len(b)]
        self.fresh_a = fresh | _starts(self.a)

    def depth(self) -> int:
        """The bits by which a sum may cancel and still be told from zero."""
        exponents = [np.frexp(part)[1] for part in (self.a, self.u, self.b, self.c)]
        spread = sum(max(int(part.max()), 0) - min(int(part.min()), 0) for part in exponents)
        return max(_LEAST_DEPTH + spread, min(_SHARED_DEPTH // len(self.b), _MOST_DEPTH))

    def sums(self, sigma: Sigma, x: Array) -> list[Ball]:
        """Each column's sum over the neurons, at the working precision."""
        height_at = self._space._arb_composite_distance(x)
        varrho = self._space._arb_varrho()
        totals = [arb(0)] * self.c.shape[1]
        for start, stop in pairwise(self.edges):
            heights = height_at([arb(entry) for entry in self.u[start].tolist()])
            values = [sigma(z) for z in self._arguments(heights, start, stop)]
            weight = dot(varrho, heights).exp() if self._weighted else 1
            for index, column in enumerate(self.c[start:stop].T.tolist()):
                totals[index] += weight * dot(values, column)
        return totals

    def _arguments(self, heights: list[Ball], start: int, stop: int) -> Iterator[Ball]:
        fresh, biases = self.fresh_a[start:stop].tolist(), self.b[start:stop].tolist()
        for index, is_fresh, bias in zip(range(start, stop), fresh, biases, strict=True):
            if is_fresh:
                product = dot(heights, self.a[index].tolist())
            yield product - bias


class _Pieces:
    """The same for a network too wide to list, by a few of its boundary points at a time."""

    def __init__(self, space: SymmetricSpace, net: Any) -> None:
        self._space = space
        self._net = net
        self._step = max(1, _PIECE * len(net.u) // net.width)
        first = next(iter(self))
        self.output_shape, self.is_complex = first.output_shape, first.is_complex

    def __iter__(self) -> Iterator[_Neurons]:
        for start in range(0, len(self._net.u), self._step):
            yield _Neurons(self._space, self._net.neurons(slice(start, start + self._step)), _is_weighted(self._net))

    def depth(self) -> int:
        return max(piece.depth() for piece in self)

    def sums(self, sigma: Sigma, x: Array) -> list[Ball]:
        parts = [piece.sums(sigma, x) for piece in self]
        return [sum(column, arb(0)) for column in zip(*parts, strict=True)]


def _enclose_sums(
    neurons: _Neurons | _Pieces, space: SymmetricSpace, sigma: Sigma, x: Array, digits: int
) -> list[Ball]:
    """Raise the precision until each ball is tight, or still holds zero at the greatest depth."""
    wanted = bits_for(digits + 1)
    bits = wanted + 64
    deepest = None
    while True:
        at_depth = deepest is not None and bits >= deepest
        with arb_precision(bits):
            totals = neurons.sums(step_at_ties if at_depth and sigma is step else sigma, x)
        if at_depth:
            totals = [arb(0) if _vanishes(total, wanted) else total for total in totals]
        accuracy = min(total.rel_accuracy_bits() for total in totals)
        if accuracy >= wanted:
            return totals
        deepest = deepest or bits + neurons.depth() + 2 * bit_span([*x.flat, *space._constants])
        if bits >= 4 * deepest:
            raise ArithmeticError(f"could not reach {digits} digits with {bits} bits of working precision")
        # Once a leading digit is known, so is the shortfall. A step at a tie gains nothing, so the precision must grow.
        if accuracy > 0:
            bits += max(wanted - accuracy + 32, bits // 2)
        else:
            bits = 2 * bits if at_depth else min(4 * bits, deepest)


def _vanishes(total: Ball, wanted: int) -> bool:
    """A ball that is wide, because ``sigma`` jumps or has a pole, says nothing."""
    return bool(total.contains(0) and total.rad() < arb(2) ** -(wanted + _LEAST_DEPTH // 2))


def _read_points(space: SymmetricSpace, x: Any) -> tuple[list[Array], tuple[int, ...]]:
    entries, shape = read(x, "x"), space.point_shape
    # An empty batch loses its trailing axes on the way through lists.
    entries = entries if entries.size else np.empty(getattr(x, "shape", entries.shape))
    if entries.shape[-len(shape) :] != shape:
        raise ValueError(f"x must have shape (..., {', '.join(map(str, shape))}), not {entries.shape}")
    batch = entries.shape[: -len(shape)]
    for index in np.ndindex(batch):
        if fault := space._fault(entries[index]):
            raise ValueError(f"x{list(index) or ''} {fault}")
    return [entries[index] for index in np.ndindex(batch)], batch


def evaluate(net: Any, x: Any, digits: int = 50, *, sigma: Sigma | None = None) -> Any:
    """Evaluate a network at any precision, with every requested digit proved.

    It computes ``sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)`` in interval arithmetic (Arb). The last
    factor is left out if ``net.weighted`` is False. The floats of ``net.neurons()`` are taken as exact, and each ``u``
    is made orthonormal. A sum that still cannot be told from zero after more than 1000 bits have cancelled is returned
    as 0.

    Args:
        net: A ``QuadratureNetwork`` or a ``HorosphericalNetwork``.
        x: Points of shape ``(..., *point_shape)``, with floats, fractions, mpf or decimal strings as entries.
        digits: The correct digits of the result, at most 10,000.
        sigma: For an activation of your own, the same function from ``flint.arb`` to ``flint.arb``.

    Returns:
        An mpf, or an mpc if ``c`` is complex. For a batch or several outputs, an object array shaped as ``net(x)``.

    Example:
        >>> net = gm.nn.HorosphericalNetwork(gm.PoincareBall(2), 8).double()
        >>> x = torch.tensor([0.1, 0.2], dtype=torch.float64)
        >>> abs(gm.exact.evaluate(net, x, digits=40) - net(x).item()) < 1e-14  # what float64 loses
        True
    """
    if not all(hasattr(net, name) for name in ("neurons", "space", "activation")):
        raise TypeError(
            f"net must be a sum of horospherical neurons, with neurons(), space and activation, not a "
            f"{type(net).__name__}; for residual networks, compose the exact manifolds' exp with your own fields"
        )
    digits, space = read_digits(digits, _MOST_DIGITS), twin(net.space)
    function = sigma_of(net.activation, sigma)
    points, batch = _read_points(space, x)
    # Only a neurons() that takes an argument can list the network in pieces.
    is_wide = getattr(net, "width", 0) > _MOST_LISTED and signature(net.neurons).parameters
    neurons = _Pieces(space, net) if is_wide else _Neurons(space, net.neurons(), _is_weighted(net))
    totals = [total for point in points for total in _enclose_sums(neurons, space, function, point, digits)]
    values = [public(midpoint(total, digits)) for total in totals]
    if neurons.is_complex:
        pairs = zip(values[::2], values[1::2], strict=True)
        values = [mpmath.make_mpc((real._mpf_, imaginary._mpf_)) for real, imaginary in pairs]
    return np.array(values, dtype=object).reshape((*batch, *neurons.output_shape))[()]
