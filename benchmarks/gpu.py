"""The targets for a GPU. On the CPU the sizes are a hundred times smaller, which shows only that the rows run."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

import geomnn as gm
from geomnn._numerics.eigen import LARGEST_BATCH

from .blocks import Block, direct_horosphere_block, through_eigh
from .timing import timed

HEADER = ("task", "baseline", "its ms", "eager ms", "compiled ms", "result", "target on an H100")
# The direct block holds about 0.1 MB for each point.
DIRECT_CHUNK = 50_000

Row = tuple[str, ...]
Work = Callable[[], list[Tensor]]


def _step(function: Block, x: Tensor, weights: Tensor, parameters: Sequence[Tensor], chunk: int | None = None) -> Work:
    """Forward plus backward, ``chunk`` points at a time. It returns the value and the gradients."""

    def once(points: Tensor, weights: Tensor) -> list[Tensor]:
        value = function(points := points.detach().requires_grad_())
        return [value.detach(), *torch.autograd.grad(value, [points, *parameters], weights)]

    def in_chunks() -> list[Tensor]:
        values, slopes, *shares = zip(*map(once, x.split(chunk), weights.split(chunk)), strict=True)
        return [torch.cat(values), torch.cat(slopes), *map(sum, shares)]

    return in_chunks if chunk else lambda: once(x, weights)


def _milliseconds(works: Sequence[Work], device: torch.device, tolerance: float) -> list[float]:
    """A first run compiles each, and must agree with that of the first work. Then the least of five times counts."""
    results = (work() for work in works)
    expected = next(results)
    for found in results:
        for part, reference in zip(found, expected, strict=True):
            if not (part - reference).norm() <= tolerance * reference.norm():
                raise AssertionError(f"the forms differ by {(part - reference).norm() / reference.norm():.1e}")
    return [1e3 * timed(work, device, 5)[0] for work in works]


def _figures(*times: float) -> Iterator[str]:
    return (f"{time:,.2f}" for time in times)


def _horosphere_rows(count: int, device: torch.device) -> Iterator[Row]:
    """The plain block has the same four matrices, with tanh between them."""
    ball, layers = gm.PoincareBall(16), [nn.Linear(16, 250), nn.Linear(250, 16), nn.Linear(16, 250), nn.Linear(250, 16)]
    field = gm.nn.InducedField(gm.nn.Horospheres(ball, 250), hidden=16).to(device)
    mlp = nn.Sequential(*[part for layer in layers for part in (nn.Tanh(), layer)][1:]).to(device)
    x = ball.sample(count, radius=2, dtype=torch.float32, device=device)
    given = x, torch.rand_like(x), list(field.parameters())
    works = [_step(lambda x: direct_horosphere_block(field, x), *given, DIRECT_CHUNK)]
    works += [_step(block, *given) for block in (field.step, torch.compile(field.step, fullgraph=True))]
    direct, eager, compiled = _milliseconds(works, device, 1e-3)
    residual = torch.compile(lambda x: x + mlp(x), fullgraph=True)
    (plain,) = _milliseconds([_step(residual, *given[:2], list(mlp.parameters()))], device, 0)
    name = f"horosphere block, N = {count:,}, d = 16, k = 250, float32"
    yield name, "direct autograd", *_figures(direct, eager, compiled), f"{direct / compiled:.1f}× quicker", "≥ 20×"
    yield name, "compiled MLP", *_figures(plain, eager, compiled), f"{compiled / plain:.1f}× as long", "≤ 3×"


def _distance_by_eigh(pairs: Tensor) -> Tensor:
    inverse_root = through_eigh(pairs[:, 0], torch.rsqrt)
    return torch.linalg.eigvalsh(inverse_root @ pairs[:, 1] @ inverse_root).log().norm(dim=-1)


def _distance_row(n: int, count: int, device: torch.device) -> Row:
    """Sample covariances of four times as many frames as channels."""
    spd, frames = gm.SPD(n), torch.randn(count, 2, n, 4 * n, dtype=torch.float64, device=device)

    def distance(pairs: Tensor) -> Tensor:
        return spd.dist(*pairs.unbind(1))

    given = frames @ frames.mT / (4 * n), torch.rand(count, dtype=torch.float64, device=device), []
    works = [_step(_distance_by_eigh, *given, LARGEST_BATCH)]
    works += [_step(form, *given) for form in (distance, torch.compile(distance, fullgraph=True, dynamic=False))]
    by_eigh, eager, compiled = _milliseconds(works, device, 1e-8)
    name = f"SPD({n}) dist, batch {count:,}, float64"
    return name, "eigh", *_figures(by_eigh, eager, compiled), f"{by_eigh / compiled:.1f}× quicker", "≥ 10×"


def _network_row(width: int, count: int, tol: float, device: torch.device) -> Row:
    """A reconstruction with too few neurons is made again with more boundary points."""
    spd = gm.SPD(2)
    f = gm.targets.wishart(spd, 2, [[1.5, 0.4], [0.4, 0.8]]) - 0.7 * gm.targets.wishart(spd, 3)
    result = gm.reconstruct(spd, f, tol=tol, device=device)
    if result.network.width < width:
        grid = dataclasses.replace(result.grid, boundary=math.ceil(result.grid.boundary * width / result.network.width))
        result = gm.reconstruct(spd, f, tol=tol, grid=grid, rho=result.rho, device=device)
    x = spd.sample(count, device=device)
    seconds, values = timed(lambda: result.network(x), device, 3)
    name = f"SPD(2) network, {result.network.width:,} neurons at {count:,} points, float64"
    outcome = f"{seconds:.2f} s, error {float((values - f(x)).abs().max()):.0e}"
    return name, "", "", *_figures(1e3 * seconds), "", outcome, "< 1 s"


def rows(device: torch.device) -> Iterator[Row]:
    torch.manual_seed(0)
    count, tol = (10_000, 1e-3) if device.type == "cpu" else (1_000_000, 1e-9)
    yield from _horosphere_rows(count, device)
    yield _network_row(10 * count, count, tol, device)
    for n in (2, 3):
        yield _distance_row(n, count, device)
