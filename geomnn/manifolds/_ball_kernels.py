"""The distance, exp and log of the Poincaré ball of curvature ``-c``.

Each map is a combination of two vectors whose coefficients depend on three squared norms. The backward passes
differentiate those scalars by hand, and then assemble each gradient in two or three passes over the vectors.
Throughout, a gap is ``1 - c |x|^2`` and ``q = sinh(sqrt(c) d / 2)^2`` for the distance ``d``.
"""

import math

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._numerics.fused import Kernel, may_hold
from .._numerics.pairwise_sqdist import Chords, squared_chords
from .._numerics.smooth import asinh, asinh_ratio, safe_sqrt, tanh_ratio

Saved = tuple[Tensor, ...]
Size = float | Tensor

# From anywhere in the ball, a step of this many radii ends on the rim.
_LONGEST_STEP = 1e3


def _square(x: Tensor) -> Tensor:
    """``|x|^2`` in one pass, with its axis kept. It has no second derivative at zero."""
    return dot(x, x)[..., None] if x.shape[-1] <= 4 else torch.linalg.vector_norm(x, dim=-1, keepdim=True) ** 2


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return dot(x, y)[..., None]


def _tiny(x: Tensor) -> float:
    return torch.finfo(x.dtype).tiny


def _gap(square: Tensor, c: Size) -> Tensor:
    """Rounding can hide the gap of a point just inside the rim, which then gets the least one. Outside it is NaN."""
    epsilon = torch.finfo(square.dtype).eps
    return torch.threshold(1 - c * square, -4 * epsilon, math.nan).clamp(min=epsilon / 4)


def gap(x: Tensor, c: Size) -> Tensor:
    return _gap(_dot(x, x), c)


def shrinkage(square: Tensor, c: Size, limit: float) -> Tensor:
    """The factor that brings a point of this squared norm within ``limit`` of the radius. It passes no gradient."""
    return (limit * (c * square).detach().rsqrt()).clamp(max=1)


def chordal(x: Tensor, y: Tensor, c: Size) -> Tensor:
    """``q / c``."""
    return (_dot(y - x, y - x) / (gap(x, c) * gap(y, c)))[..., 0]


def sqdist_from(chordal: Tensor, c: Size) -> Tensor:
    return 4 * chordal * asinh_ratio(c * chordal) ** 2


def _dist_formula(x: Tensor, y: Tensor, c: Size, squared: bool) -> Tensor:
    square = sqdist_from(chordal(x, y, c), c)
    return square if squared else safe_sqrt(square)


def _dist_forward(x: Tensor, y: Tensor, c: float, squared: bool) -> tuple[Tensor, Saved]:
    chord, a, b = y - x, _gap(_square(x), c), _gap(_square(y), c)
    s = (_square(chord) / (a * b)).sqrt() * math.sqrt(c)
    distance = asinh(s) * (2 / math.sqrt(c))
    return distance[..., 0] ** 2 if squared else distance[..., 0].clone(), (chord, a, b, s, distance)


def _dist_backward(
    gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor, c: float, squared: bool
) -> tuple[Tensor, Tensor]:
    chord, a, b, s, distance = saved
    outer = gradient[..., None] * (2 * distance if squared else 1) * (2 * math.sqrt(c)) * (1 + s * s).rsqrt()
    along = chord * (outer * s.sign() / (a * b * s.clamp(min=math.sqrt(_tiny(s)))))
    to_y = torch.addcmul(along, y, outer * s / b)
    return along.neg_().addcmul_(x, outer * s / a), to_y


def _log_formula(x: Tensor, y: Tensor, c: Size) -> Tensor:
    chord, a, b = y - x, gap(x, c), gap(y, c)
    square = c * _dot(chord, chord)
    q = square / (a * b)
    size = asinh_ratio(q) / (b * (1 + q).sqrt())
    return (size * a) * chord - (size * square) * x


def _log_forward(x: Tensor, y: Tensor, c: float) -> tuple[Tensor, Saved]:
    chord, a, b = y - x, _gap(_square(x), c), _gap(_square(y), c)
    square = c * _square(chord)
    q = square / (a * b)
    ratio = asinh_ratio(q)
    size = ratio / (b * (1 + q).sqrt())
    return (chord * (size * a)).addcmul_(x, size * square, value=-1), (chord, a, b, square, q, ratio, size)


def _log_backward(gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor, c: float) -> tuple[Tensor, Tensor]:
    chord, a, b, square, q, ratio, size = saved
    on_chord, on_x = size * _dot(gradient, chord), size * _dot(gradient, x)
    on_value = a * on_chord - square * on_x
    # The derivative of log(size) in log(q), times what the gradient makes of the value.
    through_q = ((1 + q).rsqrt() / ratio - 1 - q / (1 + q)) / 2 * on_value
    to_chord = (gradient * (size * a)).addcmul_(chord, through_q / square.clamp(min=_tiny(q)) - on_x, value=2 * c)
    to_y = torch.addcmul(to_chord, y, (on_value + through_q) / b, value=2 * c)
    to_chord.addcmul_(gradient, size * square).addcmul_(x, on_chord - through_q / a, value=2 * c)
    return to_chord.neg_(), to_y


def _shortening(v: Tensor, c: Size) -> Tensor:
    """The factor that keeps the square of a huge step finite."""
    largest = v.detach().abs().amax(-1, keepdim=True)
    return (_LONGEST_STEP / (c**0.5 * largest).detach()).clamp(max=1)


def _exp_formula(x: Tensor, v: Tensor, c: Size, limit: float) -> Tensor:
    """``x (+) tanh(t) v / (sqrt(c) |v|)``, with the Möbius sum's denominator written as two positive terms."""
    v, a = v * _shortening(v, c), gap(x, c)
    t_squared = c * _dot(v, v) / a**2
    ratio = tanh_ratio(t_squared)
    step, tanh_squared = ratio / a * v, (t_squared * ratio**2).clamp(max=1)
    k = a / (a * (1 - tanh_squared) + c * _dot(x + step, x + step)).clamp(min=a.detach() ** 2 / 16)
    y = x + k * (step + tanh_squared * x)
    return y * shrinkage(_dot(y, y), c, limit)


def _exp_forward(x: Tensor, v: Tensor, c: float, limit: float) -> tuple[Tensor, Saved]:
    """``y = x + k (s v + tanh(t)^2 x)``, where ``k = a / (a sech(t)^2 + c |w|^2)`` and ``w = x + s v``."""
    a, v_squared, shortening = _gap(_square(x), c), c * _square(v), v.new_ones(())
    if may_hold(v_squared > _LONGEST_STEP**2):
        shortening = _shortening(v, c)
        v_squared = c * _square(v := v * shortening)
    t = v_squared.clamp(min=_tiny(v)).sqrt() / a
    tanh = t.tanh()
    s, tanh_squared = tanh / (t * a), tanh * tanh
    w = torch.addcmul(x, v, s)
    k = a / (a * (1 - tanh_squared) + c * _square(w)).clamp(min=a * a / 16)
    y, shrink = (v * (k * s)).addcmul_(x, 1 + k * tanh_squared), v.new_ones(())
    # The gap of y is k sech(t)^2, and its rounding error grows with k.
    if may_hold(k * (1 - tanh_squared) < 16 * (1 - limit) * (1 + k)):
        y.mul_(shrink := shrinkage(_square(y), c, limit))
    return y, (v, w, a, t, tanh, s, k, shrink, shortening)


def _exp_backward(gradient: Tensor, x: Tensor, _: Tensor, *saved: Tensor, c: float, limit: float) -> Saved:
    """The chain rule through the forward pass, in reverse; ``to_log_k`` is the derivative in ``log k``, and so on.

    On a step back from the rim ``w`` is tiny, and the terms cancel unless they all take the same rounded ``w``.
    """
    v, w, a, t, tanh, s, k, shrink, shortening = saved
    on_x, on_v, tanh_squared = shrink * _dot(gradient, x), shrink * _dot(gradient, v), tanh * tanh
    sech_squared, to_log_k = 1 - tanh_squared, k * (tanh_squared * on_x + s * on_v)
    to_denominator = -to_log_k * k / a
    to_w = 2 * c * to_denominator
    to_log_s = s * (k * on_v + to_w * _dot(w, v))
    to_tanh_squared = k * on_x - a * to_denominator
    to_log_t = to_tanh_squared * (2 * t * tanh * sech_squared) + to_log_s * (sech_squared / (a * s) - 1)
    to_a = (to_log_k - to_log_s - to_log_t) / a + sech_squared * to_denominator
    to_x = (gradient * (shrink * (1 + k * tanh_squared))).addcmul_(w, to_w).addcmul_(x, to_a, value=-2 * c)
    to_v = (gradient * (shortening * shrink * k * s)).addcmul_(w, shortening * s * to_w)
    return to_x, to_v.addcmul_(v, shortening * to_log_t / (t * a) ** 2, value=c)


def _cdist_formula(x: Tensor, y: Tensor, c: Size) -> Tensor:
    squares = squared_chords(x, y) / (gap(x.double(), c) * gap(y.double(), c).mT)
    return safe_sqrt(sqdist_from(squares, c)).to(x.dtype)


def _row_blocks(x: Tensor, y: Tensor) -> list[slice]:
    if torch.compiler.is_compiling():
        return [slice(None)]
    return list(blocks(x.shape[-2], 3 * y[..., 0].numel(), x.device))


def _cdist_forward(x: Tensor, y: Tensor, c: float) -> tuple[Tensor, Saved]:
    """The gaps are worked out in float64, so in float32 every entry is right to its last digits."""
    chords, left, right = Chords(x, y), (c / gap(x.double(), c)).to(x.dtype), (1 / gap(y.double(), c)).to(x.dtype)
    q = x.new_empty(*x.shape[:-1], y.shape[-2])
    distance = torch.empty_like(q)
    for rows in _row_blocks(x, y):
        block = chords(rows).to(x.dtype).mul_(left[..., rows, :]).mul_(right.mT)
        q[..., rows, :] = block
        distance[..., rows, :] = (block + 1).sqrt_().mul_(block.sqrt()).add_(block).mul_(2).log1p_().div_(math.sqrt(c))
    return distance, (q,)


def _cdist_backward(gradient: Tensor, x: Tensor, y: Tensor, q: Tensor, c: float) -> tuple[Tensor, Tensor]:
    """Every entry adds multiples of its two points. Lifted to ``(x, 1, |x|^2) / gap``, they sum in two products."""

    def lift(points: Tensor) -> Tensor:
        points = points.double()
        return torch.cat([points, torch.ones_like(points[..., :1]), _dot(points, points)], -1) / gap(points, c)

    def assemble(points: Tensor, sums: Tensor) -> Tensor:
        points, (first, mass, second) = points.double(), sums.split([x.shape[-1], 1, 1], -1)
        a, chords = gap(points, c), _dot(points, mass * points - 2 * first) + second
        return (2 * math.sqrt(c) / a * ((mass + c * chords / a) * points - first)).to(x.dtype)

    left, right = lift(x), lift(y)
    for_x, for_y = torch.empty_like(left), torch.zeros_like(right)
    for rows in _row_blocks(x, y):
        block = q[..., rows, :]
        slope = torch.addcmul(block, block, block).rsqrt_().nan_to_num_(math.nan, 0.0)
        weights = (gradient[..., rows, :] * slope).double()
        for_x[..., rows, :] = weights @ right
        for_y += weights.mT @ left[..., rows, :]
    return assemble(x, for_x), assemble(y, for_y)


dist = Kernel(_dist_formula, _dist_forward, _dist_backward)
log = Kernel(_log_formula, _log_forward, _log_backward)
exp = Kernel(_exp_formula, _exp_forward, _exp_backward)
cdist = Kernel(_cdist_formula, _cdist_forward, _cdist_backward)
