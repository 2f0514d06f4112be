"""Moving the hidden neurons by Levenberg-Marquardt, with the output weights projected out (variable projection).

On a boundary of high dimension, each ``u`` moves only in the plane of the loss's gradient and of its own last step, as
in conjugate gradients. The size of the linear system then does not grow with that dimension.
"""

import itertools

import torch
from torch import Tensor

from .._numerics.elementary import dot
from ..manifolds import SymmetricSpace
from ._least_squares import Fit
from ._neurons import Neurons, all_heights

# Differences serve any activation and any space. Their truncation error is smooth, so the projection removes it too.
_DIFFERENCE = 1e-5
_MOST_REJECTIONS = 6
# On a boundary of up to this dimension, u moves in every direction (empirical).
_MOST_TANGENTS = 8


def step_work(space: SymmetricSpace) -> tuple[int, float, int]:
    """How many steps replace one that moves in every direction; and the cost of each, in fits and in ``<x,u>``.

    A gradient counts as three evaluations of ``<x,u>``. The figures are empirical.
    """
    tangents = space.dim - space.rank
    repeats, tangents, gradient = (1, tangents, 0) if tangents <= _MOST_TANGENTS else (2, 2, 3)
    moves = 1 + space.rank + tangents
    return repeats, 1.5 + moves + moves**2 / 4, 2 + tangents + gradient


def _varrho(neurons: Neurons) -> Tensor:
    """The exponent of the neurons' factor."""
    return neurons.space.varrho.to(neurons.a) if neurons.weighted else neurons.a.new_zeros(neurons.space.rank)


def _descents(fit: Fit) -> Tensor:
    """For each ``u``, the direction in which the loss falls fastest."""
    neurons, x = fit.neurons, fit.data.x
    space, sigma, varrho = neurons.space, neurons.activation, _varrho(neurons)
    residual = fit.residual[: len(x)] * fit.data.weights[:, None]
    found: list[Tensor] = []
    for block in neurons.blocks(x):
        some = neurons[block]
        with torch.inference_mode(False), torch.enable_grad():
            u = some.u.clone().requires_grad_()
            height = all_heights(space, x.clone(), space.boundary.project(u))
        argument = dot(height, some.a[:, None]) - some.b[:, None]
        value = sigma(argument)
        slope = (sigma(argument + _DIFFERENCE) - value) / _DIFFERENCE
        shares = (fit.c[block] @ residual.T) * dot(height, varrho).exp()
        gradient = (shares * slope)[..., None] * some.a[:, None] + (shares * value)[..., None] * varrho
        found += torch.autograd.grad(height, u, gradient)
    return torch.cat(found)


def _tangents(fit: Fit, earlier: Tensor) -> Tensor:
    """The directions ``(moves, neurons, *boundary_shape)`` in which ``u`` may move. It came from ``earlier``."""
    space, u = fit.neurons.space, fit.neurons.u
    if space.dim - space.rank <= _MOST_TANGENTS:
        return space.boundary.tangents(u)
    plane = torch.stack([_descents(fit), u - earlier])
    return torch.nn.functional.normalize(plane.flatten(2), dim=-1, eps=1e-300).view(plane.shape)


class Linearisation:
    """The derivatives of each neuron along its moves: of ``b``, of ``a``, and of ``u`` along the ``tangents``.

    A unit move changes the neuron's argument by about one where the neuron turns, and by zero on average there.
    """

    def __init__(self, neurons: Neurons, x: Tensor, tangents: Tensor) -> None:
        self.neurons, self._tangents = neurons, tangents
        moves = neurons.space.rank + len(tangents)
        self.derivatives = x.new_empty(1 + moves, len(neurons), len(x))
        self._means, self._units = x.new_empty(2, moves, len(neurons))
        for block in neurons.blocks(x):
            self._differentiate(x, block)

    def _differentiate(self, x: Tensor, block: slice) -> None:
        some = self.neurons[block]
        space, sigma, a, varrho = some.space, some.activation, some.a[:, None], _varrho(some)
        height = all_heights(space, x, some.u)
        argument, weight = dot(height, a) - some.b[:, None], dot(height, varrho).exp()
        value = sigma(argument)
        slope = (sigma(argument + _DIFFERENCE) - value) * (weight / _DIFFERENCE)
        active = slope.abs() + 1e-9
        active /= active.sum(-1, keepdim=True)
        # How each move changes the argument, and the neuron by way of its weight.
        moves: list[tuple[Tensor, Tensor | float]] = [(part, 0.0) for part in height.unbind(-1)]
        for tangent in self._tangents[:, block]:
            turned = space.boundary.project(some.u + _DIFFERENCE * tangent)
            change = (all_heights(space, x, turned) - height) / _DIFFERENCE
            moves.append((dot(change, a), dot(change, varrho) * value * weight))
        self.derivatives[0, block] = -slope
        for index, (shift, rest) in enumerate(moves):
            mean = (active * shift).sum(-1, keepdim=True)
            shift = shift - mean
            least = 0.1 * height.abs().amax((1, 2))[:, None] / (1 + argument.abs().amax(-1, keepdim=True))
            unit = 1 / ((active * shift * shift).sum(-1, keepdim=True).sqrt() + least + 1e-30)
            self.derivatives[1 + index, block] = (slope * shift + rest) * unit
            self._means[index, block], self._units[index, block] = mean[:, 0], unit[:, 0]

    def moved(self, step: Tensor) -> Neurons:
        """The neurons after the moves ``(moves, neurons)``."""
        neurons, rank = self.neurons, self.neurons.space.rank
        lengths = step[1:] * self._units
        u = neurons.u + torch.einsum("kn,kn...->n...", lengths[rank:], self._tangents)
        b = neurons.b + step[0] + (lengths * self._means).sum(0)
        return neurons.with_weights(neurons.a + lengths[:rank].T, neurons.space.boundary.project(u), b)


def _normal_equations(fit: Fit, linear: Linearisation) -> tuple[Tensor, Tensor]:
    """The lower half of ``J^T J``, and ``J^T residual``. Kaufman's ``J`` is the unexplained derivatives times c."""
    rests, penalty = [], fit.data.penalty
    for move, values in zip(torch.eye(len(linear.derivatives)).to(fit.c), linear.derivatives, strict=True):
        moved = linear.moved(_DIFFERENCE * move[:, None].expand(-1, len(fit.c)))
        rests.append(fit.unexplained(values, (penalty(moved.a) - penalty(fit.neurons.a)) / _DIFFERENCE))
    count, products = len(fit.c), fit.c @ fit.c.T
    gram = products.new_zeros(len(rests), count, len(rests), count)
    for j, i in itertools.combinations_with_replacement(range(len(rests)), 2):
        gram[i, :, j] = (rests[i] @ rests[j].T) * products
    gradient = torch.cat([((rest @ fit.residual) * fit.c).sum(-1) for rest in rests])
    return gram.view(len(gradient), -1), gradient


def refine(fit: Fit, steps: int, damping: float) -> tuple[Fit, float]:
    """Up to ``steps`` steps that each lower the loss. Returns the damping too, for the next call to start from."""
    earlier = fit.neurons.u
    for _ in range(steps):
        linear = Linearisation(fit.neurons, fit.data.x, _tangents(fit, earlier))
        earlier = fit.neurons.u
        gram, gradient = _normal_equations(fit, linear)
        # A neuron with a small output weight would take huge steps under Marquardt's scaling, and almost none under
        # Levenberg's. This is their geometric mean.
        metric = (gram.diagonal() * fit.loss).sqrt() + 1e-3 * fit.loss
        for _ in range(_MOST_REJECTIONS):
            factor, failed = torch.linalg.cholesky_ex(gram + torch.diag(damping * metric))
            step = torch.cholesky_solve(gradient[:, None], factor).view(-1, len(fit.c))
            if not failed and step.isfinite().all():
                trial = Fit(linear.moved(step / step.abs().amax(0).clamp(min=1)), fit.data)
                if trial.loss < fit.loss:
                    predicted = float(step.flatten() @ (gradient + damping * metric * step.flatten()))
                    gain = (fit.loss - trial.loss) / predicted
                    fit, damping = trial, max(damping * max(0.25, 1 - (2 * min(gain, 1) - 1) ** 3), 1e-9)
                    break
            damping *= 5
        else:
            return fit, min(damping, 1.0)
    return fit, damping
