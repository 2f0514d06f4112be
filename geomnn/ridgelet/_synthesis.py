"""The continuous network S[gamma], made finite on a grid."""

import contextlib
import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import activations
from .._numerics.blocks import tiles
from .._numerics.quadrature import Rule, legendre_rule
from .._util.arguments import ConvergenceWarning, Device, finite, positive
from .._util.distributed import Processes
from .._util.progress import Report, progress_bar
from ..activations import Activation, Sigma
from ..harmonic import checked_call, require_symmetric
from ..manifolds import SymmetricSpace
from ..nn import QuadratureNetwork
from ._coefficients import assemble, ridgelet_network
from ._grid import Grid, Limit, Nodes, Row, fold_tail
from ._transform import RidgeletTransform

Gamma = Callable[[Tensor, Tensor, Tensor], Tensor]

_TAIL_DOUBLINGS = 8


def synthesize(
    space: SymmetricSpace,
    gamma: Gamma,
    grid: Grid,
    *,
    activation: str | Activation | Sigma = "tanh",
    tol: float = 1e-10,
    device: Device = None,
    max_width: int | None = None,
    factor: float = 1.0,
    fold: bool = False,
    accuracy: float | None = None,
    progress: bool | Report = False,
    group: Any = None,
) -> QuadratureNetwork:
    """The quadrature of ``S[gamma](x) = int gamma(a,u,b) sigma(a . <x,u> - b) exp(varrho . <x,u>) da du db``.

    ``gamma`` maps ``(n, rank)``, ``(n, *boundary_shape)`` and ``(n,)`` to ``n`` values, real or complex. It need have
    no symmetry, so ``a`` takes all directions, and the network is wider than that of ``reconstruct`` on the same grid.

    Neurons past the grid's biases are saturated on its ball. Unless the activation vanishes there, ``gamma`` is
    followed outwards, in stretches that double, and added to the last neurons. That ends at the first stretch below
    ``tol`` relative to all the coefficients, so a second peak in ``b`` needs a ``bias_margin`` that reaches it.

    Args:
        space: A symmetric space of noncompact type, a flat one, or a product of them.
        gamma: The coefficients: a ``RidgeletTransform``, or any function as above.
        grid: The quadrature rule, and the ball on which it serves.
        activation: ``sigma``: a built-in name, an elementwise function of tensors, or an ``Activation``.
        tol: The relative size at which the tails in ``b`` end.
        device: That of the network. A ridgelet transform is evaluated on its own device.
        max_width: A network with more neurons is refused with a ValueError. The default is that of ``reconstruct``.
        factor: The network is this real number times the quadrature, such as ``1 / pairing``.
        fold: For a ridgelet transform, merge the directions of ``a`` that its symmetries make equal, as ``reconstruct``
            does. That is exact unless the wavelet and the activation have opposite parities, and is refused then.
        accuracy: For a ridgelet transform, the error that each quadrature behind its values may cause in ``f``. By
            default it is a tenth of the transform's tolerance. A larger one is quicker.
        progress: For a ridgelet transform, show a progress bar; or call this with a stage and the fraction done.
        group: For a ridgelet transform, divide the boundary points between these processes, as in ``reconstruct``.

    Returns:
        A ``geomnn.nn.QuadratureNetwork``. Its error is not measured.

    Example:
        >>> disk, rho = gm.PoincareBall(2), gm.GaussianDerivative(8, 1.0)
        >>> R = gm.ridgelet_transform(disk, lambda x: (1 - x.square().sum(-1)) ** 4, rho, tol=1e-6)
        >>> net = gm.synthesize(disk, R, gm.Grid(), activation="gaussian", factor=1 / gm.pairing("gaussian", rho, 1))
        >>> round(net(torch.tensor([0.25, 0.0], dtype=torch.float64)).item(), 2)  # (15 / 16)^4
        0.77
    """
    with contextlib.nullcontext(group) if isinstance(group, Processes) else Processes(group) as processes:
        space = require_symmetric(space)
        if not isinstance(grid, Grid):
            raise TypeError(f"grid must be a geomnn.Grid, not {grid!r}")
        tol = positive("tol", tol)
        limit = Limit(max_width)
        activation = activations.get(activation)
        factor = float(finite("factor", factor, ()))
        if isinstance(gamma, RidgeletTransform) and repr(gamma.space) != repr(space):
            raise ValueError(f"gamma is a ridgelet transform on {gamma.space}, not on {space}")
        if fold and not (isinstance(gamma, RidgeletTransform) and activation.parity in (gamma.rho.parity, None)):
            raise ValueError("fold=True needs a ridgelet transform whose wavelet has the parity of the activation")
        home = gamma.fhat._spectrum.device if isinstance(gamma, RidgeletTransform) else device
        nodes = Nodes(space, grid, activation, space._center(grid.center, home), folded=fold)

        # A transform's tails sum in closed form, provided that the wavelet outweighs the activation's pole.
        if not (isinstance(gamma, RidgeletTransform) and gamma.rho.order >= activation.pole_order):
            limit.check(nodes.width, 0, "use a coarser grid")
            return _Sampler(gamma, nodes, factor).network(tol)
        limit.check(nodes.width, nodes.boundary_size, "use a coarser grid")
        accuracy = gamma.fhat._accuracy if accuracy is None else positive("accuracy", accuracy)
        spectrum = gamma.fhat._spectrum
        if not spectrum.is_estimated:
            spectrum.estimate_bandwidth(accuracy)
        if processes.size > 1:
            values = spectrum.parts[0].probes(nodes.center.new_ones(1, space.rank))
            processes.agree({"the transform of f": values, "the network": (activation, gamma.rho, factor, accuracy)})
        with progress_bar(progress) as report:
            advance = functools.partial(report, f"{nodes.width:,} neurons")
            advance(0.0)
            return ridgelet_network(spectrum, accuracy, gamma.rho, nodes, factor, limit, advance, processes).to(device)


class _Sampler:
    """Coefficients from calls of ``gamma``."""

    def __init__(self, gamma: Gamma, nodes: Nodes, factor: float) -> None:
        self.gamma, self.nodes = gamma, nodes
        self.u, weights = nodes.boundary()
        self.shift = nodes.space.composite_distance(nodes.center, self.u)
        # Seen from the centre, du gains exp(-2 varrho . shift) and each neuron exp(varrho . shift).
        weights = weights * nodes.space.amplitude(-self.shift)
        self.weights = factor * weights.outer(nodes.directions.weights)[..., None]

    def network(self, tol: float) -> QuadratureNetwork:
        rows = self.nodes.rows
        values = [
            sum((self._sample(row, source, row.biases()) for source in range(len(row.sources))), self.u.new_zeros(()))
            for row in rows
        ]
        if self.nodes.activation.pole_order:
            mass = sum(float(value.abs().sum()) for value in values)
            left = sum(
                self._add_tail(value, row, source, side, tol * mass)
                for row, value in zip(rows, values, strict=True)
                for source in range(len(row.sources))
                for side in (-1, 1)
            )
            if left:
                message = f"gamma decays too slowly in b: saturated neurons of weight {left:.1e} or more are left out"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        joined = torch.cat(values, -1)
        return assemble(
            self.nodes, self.u, torch.stack([joined.real, joined.imag]) if joined.is_complex() else joined[None]
        )

    def _sample(self, row: Row, source: int, biases: Tensor) -> Tensor:
        """One source's weighted values at the row's ``biases``, of shape ``(u, directions, biases)``."""
        scale = row.sources[source]
        a = scale * self.nodes.directions.nodes
        values = self.u.new_empty(len(self.u), len(a), len(biases))
        for down, across in tiles(len(self.u), len(biases), len(a), a.device):
            b = (self.shift[down] @ a.T)[..., None] + biases[across] * (scale / row.scale)
            every_a = a[:, None].expand(*b.shape, -1).flatten(0, 2)
            every_u = self.u[down].repeat_interleave(b[0].numel(), 0)
            tile = checked_call("gamma", self.gamma, every_a, every_u, b.flatten())
            values = values.to(torch.promote_types(values.dtype, tile.dtype))
            values[down, :, across] = tile.view(b.shape)
        return values * (row.weights[source] * self.weights)

    def _add_tail(self, target: Tensor, row: Row, source: int, side: int, negligible: float) -> float:
        """Fold one tail into ``target``, in stretches that double. Returns the last one's weight, if not negligible."""
        grid, stretch = self.nodes.grid, float(row.sources[source]) / row.scale
        end = row.step * (row.size - 1) / 2
        start, length = 0, 8 * math.ceil((grid.bias_margin + stretch * end) / grid.bias_step / 8)
        for _ in range(_TAIL_DOUBLINGS):
            j, weights = _tail_rule(start, length, grid.bias_step / stretch / row.step, grid.knot_step is not None)
            j = j.to(target.device)
            terms = self._sample(row, source, side * (end + j * row.step)) * weights.to(target.device)
            moments = []
            for order in range(self.nodes.activation.pole_order):
                moments.append(terms.sum(-1))
                terms = terms * (j + order) / (order + 1)
            fold_tail(target, moments, side)
            weight = sum(float(moment.abs().sum()) * (row.step / end) ** order for order, moment in enumerate(moments))
            if weight <= negligible:
                return 0.0
            start, length = start + length, start + length
        return weight


def _tail_rule(start: int, length: int, spacing: float, knots: bool) -> Rule:
    """A rule for the sum over the neurons ``j`` past a row's end, through ``length`` bias steps from ``start``.

    Knots lie far closer than ``gamma`` varies. There the sum is a midpoint rule, and its integral takes its place.
    """
    if not knots:
        return Rule(torch.arange(start + 1, start + length + 1, dtype=torch.float64), torch.ones(length).double())
    panel = legendre_rule(8, 0, 8)
    nodes = (torch.arange(start, start + length, 8)[:, None] + panel.nodes).flatten()
    return Rule(0.5 + spacing * nodes, spacing * panel.weights.repeat(length // 8))
