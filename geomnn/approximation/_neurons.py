"""Hidden neurons as seen from the centre of the domain, where they are equally well scaled whatever the centre."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import dot, join_parts
from ..activations import Activation
from ..manifolds import SymmetricSpace
from ..nn import HorosphericalNetwork, neuron_values
from ..ridgelet import HIGH_DIMENSION


def all_heights(space: SymmetricSpace, x: Tensor, u: Tensor) -> Tensor:
    """``<x,u>`` as ``(boundary points, points, rank)``. In a high dimension ``busemann`` is the quicker way."""
    if space.dim < HIGH_DIMENSION or not len(u):
        return space.composite_distance(x, u[:, None])
    depths, _ = space.busemann(x, u, x.new_zeros(()))
    return -depths.unflatten(-1, (len(u), space.rank)).transpose(0, 1)


@dataclass(frozen=True)
class Neurons:
    """``sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)``, for points ``x`` that have been moved with the centre.

    The last factor is left out unless they are ``weighted``.
    """

    space: SymmetricSpace
    activation: Activation
    a: Tensor
    u: Tensor
    b: Tensor
    weighted: bool = True

    def __len__(self) -> int:
        return len(self.b)

    def __getitem__(self, index: Any) -> "Neurons":
        return self.with_weights(self.a[index], self.u[index], self.b[index])

    def __add__(self, other: "Neurons") -> "Neurons":
        """Both lists, one after the other."""
        return self.with_weights(*map(torch.cat, ((self.a, other.a), (self.u, other.u), (self.b, other.b))))

    def with_weights(self, a: Tensor, u: Tensor, b: Tensor) -> "Neurons":
        return Neurons(self.space, self.activation, a, u, b, self.weighted)

    def blocks(self, x: Tensor) -> Iterator[slice]:
        """Runs of neurons whose values at ``x`` are computed together."""
        return blocks(len(self), (8 if self.space.dim < HIGH_DIMENSION else self.space.rank**2) * len(x), x.device)

    def __call__(self, x: Tensor) -> Tensor:
        """Of shape ``(neurons, points)``."""
        values = x.new_empty(len(self), len(x))
        for block in self.blocks(x):
            height = all_heights(self.space, x, self.u[block])
            a, b = self.a[block, None], self.b[block, None]
            values[block] = neuron_values(self.space, self.activation, height, a, b, weighted=self.weighted)
        return values

    def network(self, c: Tensor, center: Tensor) -> HorosphericalNetwork:
        """The network with output weights ``(neurons, parts)``, moved from the origin to ``center``."""
        space = self.space
        u = space.translate_boundary(center, self.u)
        shift = space.composite_distance(center, u)
        c = join_parts(c.T) * (space.amplitude(-shift) if self.weighted else 1)
        b = self.b + dot(self.a, shift)
        return HorosphericalNetwork.from_neurons(
            space, self.a, u, b, c, activation=self.activation, weighted=self.weighted
        )
