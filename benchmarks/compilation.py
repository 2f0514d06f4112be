"""What ``torch.compile`` gains on a target, and on the kind of network that ``approximate`` returns."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

import geomnn as gm
from geomnn._catalogue import DEFAULT_SPACES, SETTINGS

from .growth import seconds
from .scaling import NEURONS, POINTS, Rows, sample

HEADER = ("work", "eager ms", "compiled ms", "ratio")


def row(name: str, works: list[Callable[[], Tensor]], device: torch.device) -> tuple[str, ...]:
    """The eager and the compiled work must agree. They then take turns, and the least of three times counts."""
    eager_result, compiled_result = (work() for work in works)
    torch.testing.assert_close(compiled_result, eager_result)
    eager, compiled = torch.tensor([[1e3 * seconds(work, device) for work in works] for _ in range(3)]).amin(0).tolist()
    return name, f"{eager:,.0f}", f"{compiled:,.0f}", f"{eager / compiled:.1f}"


def gradients(network: torch.nn.Module, x: Tensor) -> Tensor:
    return torch.cat([part.flatten() for part in torch.autograd.grad(network(x).sum(), list(network.parameters()))])


def wishart(x: Tensor) -> Tensor:
    determinant = x[:, 0, 0] * x[:, 1, 1] - x[:, 0, 1] ** 2
    return determinant**2 * torch.exp(4 - 1.5 * x[:, 0, 0] - 2.5 * x[:, 1, 1] + x[:, 0, 1])


def reconstructed(f: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return gm.reconstruct(gm.SPD(2), f, tol=1e-7, device=x.device).network(x)


def rows(device: torch.device) -> Rows:
    torch.manual_seed(0)
    x = sample("spd", 10, device)
    works = [partial(reconstructed, f, x) for f in (wishart, torch.compile(wishart, dynamic=True))]
    yield row("spd, reconstruct to 1e-7, with f compiled", works, device)
    for name in DEFAULT_SPACES:
        network = gm.nn.HorosphericalNetwork(SETTINGS[name].space, NEURONS).to(device, torch.float64)
        x = sample(name, POINTS, device)
        works = [partial(gradients, form, x) for form in (network, torch.compile(network, fullgraph=True))]
        yield row(f"{name}, trainable network, with backward", works, device)
