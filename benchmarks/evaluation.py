"""A network at 10,000 points: the default path against sums over its neurons."""

from collections.abc import Iterator

import torch
from torch import Tensor

import geomnn as gm
from geomnn._catalogue import SETTINGS

from .dimensions import bumps
from .timing import timed

HEADER = ("evaluation at 10,000 points", "neurons", "default (s)", "neuron by neuron", "sharing <x,u>", "difference")
POINTS = 10_000


def neuron_by_neuron(network: gm.nn.QuadratureNetwork, neurons: tuple[Tensor, ...], x: Tensor) -> Tensor:
    """The network's defining formula, on the list that ``neurons()`` returns."""
    space, total = network.space, x.new_zeros(len(x))
    varrho = space.varrho.to(x)
    size = 2**17 // len(x) if x.device.type == "cpu" else 2**25 // len(x)
    for a, u, b, c in zip(*(part.split(size) for part in neurons), strict=True):
        height = space.composite_distance(x[:, None], u).unbind(-1)
        argument = sum(part * weight for part, weight in zip(height, a.T, strict=True)) - b
        exponent = sum(part * weight for part, weight in zip(height, varrho, strict=True))
        total += (network.activation(argument) * exponent.exp()) @ c
    return total


def row(name: str, activation: str, tol: float, device: torch.device) -> tuple[str, ...]:
    """The two sums cost the same at every point, so they are timed on a few and scaled."""
    space, radius, targets = SETTINGS[name]
    network = gm.reconstruct(
        space, targets["mix"], radius=radius, tol=tol, activation=activation, device=device
    ).network
    x = space.sample(POINTS, radius=radius, generator=torch.Generator().manual_seed(0), device=device)
    few, neurons = x[: 64 if device.type == "cpu" else 2000], network.neurons()
    seconds, values = timed(lambda: network(x), device, 7)
    flat, expected = timed(lambda: neuron_by_neuron(network, neurons, few), device, 2)
    shared, _ = timed(lambda: network(few, literal=True), device, 2)
    scale = POINTS / len(few) / seconds
    difference = float((values[: len(few)] - expected).abs().max())
    figures = (
        f"{network.width:,}",
        f"{seconds:.3g}",
        f"{flat * scale:,.0f}",
        f"{shared * scale:,.0f}",
        f"{difference:.0e}",
    )
    return f"{name}, {activation}, tol {tol:.0e}", *figures


def wide_row(device: torch.device) -> tuple[str, ...]:
    """The list of so many neurons would fill a gigabyte, so only the second sum is timed, on fewer points still."""
    space = gm.PoincareBall(3)
    network = gm.reconstruct(space, bumps(space), radius=1.5, tol=1e-11, device=device).network
    x = space.sample(POINTS, radius=1.5, generator=torch.Generator().manual_seed(0), device=device)
    seconds, values = timed(lambda: network(x), device, 3)
    shared, expected = timed(lambda: network(x[:16], literal=True), device)
    figures = f"{seconds:.3g}", "", f"{shared * POINTS / 16 / seconds:,.0f}"
    return "H³, tanh, tol 1e-11", f"{network.width:,}", *figures, f"{float((values[:16] - expected).abs().max()):.0e}"


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for name, tol in (("disk", 1e-12), ("spd", 1e-9)):
        for activation in ("tanh", "gaussian"):
            yield row(name, activation, tol, device)
    yield wide_row(device)
