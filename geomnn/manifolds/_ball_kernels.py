"""The distance, exp and log of the Poincaré ball of curvature ``-c``.

Each map is a combination of two vectors whose coefficients depend on three squared norms. The backward passes
differentiate those scalars by hand, and then assemble each gradient in two or three passes over the vectors.
Throughout, a gap is ``1 - c |x|^2`` and ``q = sinh(sqrt(c) d / 2)^2`` for the distance ``d``.

If ``c`` is a tensor, each backward pass also returns the derivative in it, from the same scalars. Scaling would give
that from the other gradients, but as a difference that cancels at a small curvature.
"""

import math

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._numerics.fused import Kernel, may_hold
from .._numerics.pairwise_sqdist import Chords, squared_chords
from .._numerics.smooth import asinh, asinh_ratio, coth_excess, safe_sqrt, tanh_ratio

Saved = tuple[Tensor, ...]
Size = float | Tensor

# From anywhere in the ball, a step of this many radii ends on the rim.
_LONGEST_STEP = 1e3


def _square(x: Tensor) -> Tensor:
    """``|x|^2`` in one pass, with its axis kept. It has no second derivative at zero."""
    return _dot(x, x) if x.shape[-1] <= 4 else _norm(x).square_()


def _norm(x: Tensor) -> Tensor:
    return _dot(x, x).sqrt_() if x.shape[-1] <= 4 else torch.linalg.vector_norm(x, dim=-1, keepdim=True)


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return dot(x, y)[..., None]


def _tiny(x: Tensor) -> float:
    return torch.finfo(x.dtype).tiny


def _gap(square: Tensor, c: Size) -> Tensor:
    """Rounding can hide the gap of a point just inside the rim, which then gets the least one. Outside it is NaN."""
    epsilon = torch.finfo(square.dtype).eps
    return torch.threshold(1 - c * square, -4 * epsilon, math.nan).clamp(min=epsilon / 4)


def _quick_gap(square: Tensor, c: Size) -> Tensor:
    """The same in one array, which autograd cannot differentiate."""
    epsilon = torch.finfo(square.dtype).eps
    return torch.threshold_((square * -c).add_(1), -4 * epsilon, math.nan).clamp_(min=epsilon / 4)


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


def _dist_forward(x: Tensor, y: Tensor, c: Size, squared: bool) -> tuple[Tensor, Saved]:
    """``half`` is half the distance, in radii of curvature; ``sinh`` and ``cosh`` are its functions."""
    x_squared, y_squared, chord = _square(x), _square(y), y - x
    a, b, length = _quick_gap(x_squared, c), _quick_gap(y_squared, c), _norm(chord)
    sinh = (length * c**0.5).div_((a * b).sqrt_())
    cosh = (sinh * sinh).add_(1).sqrt_()
    half = torch.addcmul(sinh, sinh, sinh / (1 + cosh)).log1p_()
    distance, tanh = half[..., 0] * (2 / c**0.5), sinh.div_(cosh)
    length.clamp_(min=math.sqrt(_tiny(length)))
    return distance.square_() if squared else distance, (chord, length, x_squared, y_squared, a, b, half, tanh)


def _dist_backward(gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor, c: Size, squared: bool) -> Saved:
    chord, length, x_squared, y_squared, a, b, half, tanh = saved
    to_log_length = (tanh * (half * (8 / c) if squared else 2 / c**0.5)).mul_(gradient[..., None])
    against_a, against_b = to_log_length / a, to_log_length / b
    along = chord * (to_log_length / length).div_(length)
    to_y = torch.addcmul(along, y, c * against_b)
    to_x = along.neg_().addcmul_(x, c * against_a)
    if not isinstance(c, Tensor):
        return to_x, to_y
    through_gaps = against_a.mul_(x_squared).addcmul_(against_b, y_squared)
    return to_x, to_y, through_gaps.addcmul_(to_log_length, _curvature_term(half, tanh, c), value=-1).sum() / 2


def _curvature_term(half: Tensor, tanh: Tensor, c: Size) -> Tensor:
    """The last term in ``dd/dc = tanh / sqrt(c) (|x|^2 / gap(x) + |y|^2 / gap(y) - (half / tanh - 1) / c)``."""
    return coth_excess(half, tanh).mul_(half).div_(c).mul_(half)


def _log_formula(x: Tensor, y: Tensor, c: Size) -> Tensor:
    chord, a, b = y - x, gap(x, c), gap(y, c)
    square = c * _dot(chord, chord)
    q = square / (a * b)
    size = asinh_ratio(q) / (b * (1 + q).sqrt())
    return (size * a) * chord - (size * square) * x


def _log_forward(x: Tensor, y: Tensor, c: Size) -> tuple[Tensor, Saved]:
    x_squared, y_squared, chord = _square(x), _square(y), y - x
    a, b, chord_squared = _quick_gap(x_squared, c), _quick_gap(y_squared, c), _square(chord)
    square = c * chord_squared
    q = square / (a * b)
    ratio, sech = asinh_ratio(q), (1 + q).rsqrt_()
    size = (ratio * sech).div_(b)
    value = (chord * (size * a)).addcmul_(x, size * square, value=-1)
    return value, (chord, x_squared, y_squared, chord_squared, a, b, q, ratio, sech, size)


def _log_backward(gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor, c: Size) -> Saved:
    chord, x_squared, y_squared, chord_squared, a, b, q, ratio, sech, size = saved
    on_chord, on_x, square = size * _dot(gradient, chord), size * _dot(gradient, x), c * chord_squared
    on_value = a * on_chord - square * on_x
    sinh = q.sqrt()
    # The derivative of log(size) in q, times what the gradient makes of the value.
    to_q = coth_excess(ratio * sinh, sinh * sech).mul_(ratio).add_(sech).mul_(sech).mul_(on_value).mul_(-0.5)
    to_square, to_log_q = to_q / (a * b) - on_x, to_q * q
    to_a, against_b = on_chord - to_log_q / a, (on_value + to_log_q) / b
    to_chord = (gradient * (size * a)).addcmul_(chord, 2 * c * to_square)
    to_y = torch.addcmul(to_chord, y, 2 * c * against_b)
    to_x = to_chord.addcmul_(gradient, size * square).addcmul_(x, 2 * c * to_a).neg_()
    if not isinstance(c, Tensor):
        return to_x, to_y
    return to_x, to_y, (to_square * chord_squared).addcmul_(against_b, y_squared).addcmul_(to_a, x_squared, value=-1)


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


def _exp_forward(x: Tensor, v: Tensor, c: Size, limit: float) -> tuple[Tensor, Saved]:
    """``y = x + k (s v + tanh(t)^2 x)``, where ``k = a / (a sech(t)^2 + c |w|^2)`` and ``w = x + s v``."""
    x_squared, v_squared, shortening = _square(x), _square(v), v.new_ones(())
    if may_hold(v_squared > _LONGEST_STEP**2 / c):
        shortening = _shortening(v, c)
        v_squared = _square(v := v * shortening)
    a = _quick_gap(x_squared, c)
    # The least t is a normal number whose square is zero.
    t = ((c * v_squared).sqrt_() / a).clamp_(min=_tiny(v) ** 0.75)
    tanh = t.tanh()
    s, tanh_squared = tanh / t / a, tanh * tanh
    w = torch.addcmul(x, v, s)
    w_squared = _square(w)
    k = a / (a * (1 - tanh_squared) + c * w_squared).clamp(min=a * a / 16)
    y, shrink = (v * (k * s)).addcmul_(x, 1 + k * tanh_squared), v.new_ones(())
    # The gap of y is k sech(t)^2, and its rounding error grows with k.
    if may_hold(k * (1 - tanh_squared) < 16 * (1 - limit) * (1 + k)):
        y.mul_(shrink := shrinkage(_square(y), c, limit))
    return y, (v, w, x_squared, v_squared, w_squared, a, t, tanh, s, k, shrink, shortening)


def _exp_backward(gradient: Tensor, x: Tensor, _: Tensor, *saved: Tensor, c: Size, limit: float) -> Saved:
    """The chain rule through the forward pass, in reverse; ``to_log_k`` is the derivative in ``log k``, and so on.

    On a step back from the rim ``w`` is tiny, and the terms cancel unless they all take the same rounded ``w``.
    """
    v, w, x_squared, v_squared, w_squared, a, t, tanh, s, k, shrink, shortening = saved
    on_x, on_v, tanh_squared = shrink * _dot(gradient, x), shrink * _dot(gradient, v), tanh * tanh
    sech_squared, to_log_k, ratio = 1 - tanh_squared, k * (tanh_squared * on_x + s * on_v), a * s
    to_denominator = -to_log_k * k / a
    to_w = 2 * c * to_denominator
    to_log_s = s * (k * on_v + to_w * _dot(w, v))
    to_tanh_squared = k * on_x - a * to_denominator
    # Twice the derivative of log(tanh(t) / t) in t^2.
    slope = coth_excess(t, tanh).mul_(sech_squared).addcmul_(ratio, ratio, value=-1)
    to_t_over_t = (to_log_s * slope).addcmul_(to_tanh_squared, ratio * sech_squared, value=2)
    to_length = to_t_over_t / (a * a)
    to_a = (to_log_k - to_log_s - to_length * (c * v_squared)) / a + sech_squared * to_denominator
    to_x = (gradient * (shrink * (1 + k * tanh_squared))).addcmul_(w, to_w).addcmul_(x, -2 * c * to_a)
    to_v = (gradient * (shortening * shrink * k * s)).addcmul_(w, shortening * s * to_w)
    to_v.addcmul_(v, c * shortening * to_length)
    if not isinstance(c, Tensor):
        return to_x, to_v
    to_c = (to_denominator * w_squared).addcmul_(to_length, v_squared, value=0.5).addcmul_(to_a, x_squared, value=-1)
    return to_x, to_v, to_c


def _cdist_formula(x: Tensor, y: Tensor, c: Size) -> Tensor:
    squares = squared_chords(x, y) / (gap(x.double(), c) * gap(y.double(), c).mT)
    return safe_sqrt(sqdist_from(squares, c)).to(x.dtype)


def _row_blocks(x: Tensor, y: Tensor) -> list[slice]:
    if torch.compiler.is_compiling():
        return [slice(None)]
    return list(blocks(x.shape[-2], 3 * y[..., 0].numel(), x.device))


def _cdist_forward(x: Tensor, y: Tensor, c: Size) -> tuple[Tensor, Saved]:
    """The gaps are worked out in float64, so in float32 every entry is right to its last digits."""
    chords, left, right = Chords(x, y), (c / gap(x.double(), c)).to(x.dtype), (1 / gap(y.double(), c)).to(x.dtype)
    q = x.new_empty(*x.shape[:-1], y.shape[-2])
    distance = torch.empty_like(q)
    for rows in _row_blocks(x, y):
        block = chords(rows).to(x.dtype).mul_(left[..., rows, :]).mul_(right.mT)
        q[..., rows, :] = block
        distance[..., rows, :] = (block + 1).sqrt_().mul_(block.sqrt()).add_(block).mul_(2).log1p_().div_(c**0.5)
    return distance, (q,)


def _cdist_backward(gradient: Tensor, x: Tensor, y: Tensor, q: Tensor, c: Size) -> Saved:
    """Every entry adds multiples of its two points. Lifted to ``(x, 1, |x|^2) / gap``, they sum in two products."""

    def lift(points: Tensor) -> Tensor:
        points = points.double()
        return torch.cat([points, torch.ones_like(points[..., :1]), _dot(points, points)], -1) / gap(points, c)

    def assemble(points: Tensor, sums: Tensor) -> Tensor:
        points, (first, mass, second) = points.double(), sums.split([x.shape[-1], 1, 1], -1)
        a, chords = gap(points, c), _dot(points, mass * points - 2 * first) + second
        return (2 * c**0.5 / a * ((mass + c * chords / a) * points - first)).to(x.dtype)

    left, right = lift(x), lift(y)
    for_x, for_y = torch.empty_like(left), torch.zeros_like(right)
    for rows in _row_blocks(x, y):
        block = q[..., rows, :]
        slope = torch.addcmul(block, block, block).rsqrt_().nan_to_num_(math.nan, 0.0)
        weights = (gradient[..., rows, :] * slope).double()
        for_x[..., rows, :] = weights @ right
        for_y += weights.mT @ left[..., rows, :]
    if not isinstance(c, Tensor):
        return assemble(x, for_x), assemble(y, for_y)
    return assemble(x, for_x), assemble(y, for_y), _cdist_in_c(gradient, q, left[..., -1:], right[..., -1:], c)


def _cdist_in_c(gradient: Tensor, q: Tensor, left: Tensor, right: Tensor, c: Tensor) -> Tensor:
    """``left`` and ``right`` hold ``|x|^2 / gap`` for the rows and the columns."""
    total = q.new_zeros(())
    for rows in _row_blocks(left, right):
        sinh = q[..., rows, :].sqrt()
        tanh = (q[..., rows, :] + 1).rsqrt_().mul_(sinh)
        against = _curvature_term(asinh(sinh), tanh, c).sub_(left[..., rows, :].to(q.dtype)).sub_(right.mT.to(q.dtype))
        total = total - against.mul_(tanh).mul_(gradient[..., rows, :]).sum()
    return total / c**0.5


dist = Kernel(_dist_formula, _dist_forward, _dist_backward)
log = Kernel(_log_formula, _log_forward, _log_backward)
exp = Kernel(_exp_formula, _exp_forward, _exp_backward)
cdist = Kernel(_cdist_formula, _cdist_forward, _cdist_backward)
