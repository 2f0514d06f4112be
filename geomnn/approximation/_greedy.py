"""Adding the neurons that lower the loss most, and removing those that raise it least."""

import torch

from ._least_squares import Fit
from ._neurons import Neurons

# A candidate is linearly dependent on the chosen neurons if they explain all but this share of its squared length.
_DEPENDENT = 1e-12


def select(fit: Fit, pool: Neurons, count: int) -> Neurons:
    """The fit's neurons and ``count`` more, by orthogonal least squares.

    It is a Cholesky factorisation of the candidates' Gram matrix, pivoted on the fall in the loss.
    """
    rest = fit.unexplained(pool(fit.data.x))
    squares = torch.linalg.vector_norm(rest, dim=1) ** 2 + fit.data.penalty(pool.a) ** 2
    floor, overlaps = _DEPENDENT * squares, rest @ fit.residual
    factor, chosen = rest.new_zeros(count, len(pool)), []
    free = torch.ones_like(squares, dtype=torch.bool)
    for step in range(count):
        gains = torch.where(squares > floor, overlaps.square().sum(-1) / squares, 0)
        best = int(torch.where(free, gains, -1).argmax())
        chosen.append(best)
        free[best] = False
        if gains[best] > 0:
            length = squares[best].sqrt()
            factor[step] = (rest @ rest[best] - factor[:step, best] @ factor[:step]) / length
            overlaps = overlaps - factor[step].outer(overlaps[best] / length)
            squares = squares - factor[step] ** 2
    return fit.neurons + pool[chosen]


def prune(fit: Fit, count: int) -> Neurons:
    """The fit's neurons less ``count``, removed one at a time.

    Row ``i`` of ``R^-1`` is the direction that only neuron ``i`` supplies, so the loss rises by the square of the
    target's component along it.
    """
    identity = torch.eye(len(fit.r), dtype=fit.r.dtype, device=fit.r.device)
    duals = torch.linalg.solve_triangular(fit.r, identity, upper=True)
    kept = torch.ones(len(duals), dtype=torch.bool, device=duals.device)
    for _ in range(count):
        lengths = duals.norm(dim=1)
        worst = int(torch.where(kept, (duals @ fit.coordinates).norm(dim=1) / lengths, torch.inf).argmin())
        kept[worst] = False
        direction = duals[worst] / lengths[worst]
        duals.addr_(duals @ direction, direction, alpha=-1)
    return fit.neurons[kept]
