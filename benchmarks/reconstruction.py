"""``reconstruct`` with its defaults on black boxes, with the error measured again on 20,000 other points."""

from collections.abc import Iterator

import torch

import geomnn as gm
from geomnn._catalogue import DEFAULT_SPACES, SETTINGS
from geomnn.harmonic import scatter

from .timing import timed

HEADER = ("reconstruct", "activation", "neurons", "calls of f", "reported error", "error again", "seconds")
CASES = (
    [("disk", "mix", activation) for activation in gm.activations.NAMES]
    + [("spd", "mix", activation) for activation in ("gaussian", "tanh", "relu")]
    + [("spd", "bump", activation) for activation in ("gaussian", "tanh", "relu")]
)


def row(name: str, target: str, activation: str, device: torch.device) -> tuple[str, ...]:
    space, radius, targets = SETTINGS[name]
    f, generator = targets[target], torch.Generator().manual_seed(0)
    seconds, result = timed(
        lambda: gm.reconstruct(space, f, radius=radius, activation=activation, device=device), device
    )
    rim = scatter(space, space.origin(), torch.full((5000,), radius, dtype=torch.float64), generator)
    x = torch.cat([space.sample(15_000, radius=radius, generator=generator), rim]).to(device)
    again = float((result.network(x) - f(x)).abs().max())
    figures = f"{result.network.width:,}", f"{result.calls:,}", f"{result.error:.1e}", f"{again:.1e}", f"{seconds:.2f}"
    return f"{name}, {target}", activation, *figures


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    # The first calls load kernels and libraries.
    for name in DEFAULT_SPACES:
        row(name, "bump", "tanh", device)
    for case in CASES:
        yield row(*case, device)
