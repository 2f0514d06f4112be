"""The targets for a GPU. On the CPU the sizes are a hundred times smaller, which shows only that the rows run.

``gpu_suite.py`` runs each task in a process of its own, as ``python -m benchmarks.gpu DEVICE FILE TASK``. That appends
the task's rows to the file. Without a task it writes the heading.
"""

import dataclasses
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn

import geomnn as gm
from geomnn._numerics.eigen import LARGEST_BATCH
from geomnn._util.arguments import usable_device

from .blocks import Block, direct_horosphere_block, direct_spectral_block, through_eigh
from .markdown import heading, line
from .timing import timed

HEADER = ("task", "form", "ms", "result", "target on an H100")
# The direct block holds about 0.1 MB for each point.
DIRECT_CHUNK = 50_000
# A form is timed so many times, or until so many seconds are spent. The least time counts.
_MOST_RUNS = 5
_ENOUGH_SECONDS = 1.0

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


def _milliseconds(work: Callable[[], object], device: torch.device) -> float:
    seconds: list[float] = []
    while len(seconds) < _MOST_RUNS and sum(seconds) < _ENOUGH_SECONDS:
        seconds.append(timed(work, device)[0])
    return 1e3 * min(seconds)


def _race(task: str, forms: dict[str, Work], device: torch.device, tolerance: float, target: str = "") -> Iterator[Row]:
    """A row for each form, against the first. The ``target`` is for the last.

    An untimed run compiles a form, and its results must agree with those of the first.
    """
    (first, baseline), *others = forms.items()
    expected, slow = baseline(), _milliseconds(baseline, device)
    yield task, first, f"{slow:.2f}", "", ""
    for form, work in others:
        for part, reference in zip(work(), expected, strict=True):
            if not (difference := (part - reference).norm() / reference.norm()) <= tolerance:
                raise AssertionError(f"{task}: the forms {first} and {form} differ by {difference:.1e}")
        time = _milliseconds(work, device)
        yield task, form, f"{time:.2f}", f"{slow / time:.1f}× quicker", target if form == others[-1][0] else ""


def _scaled(count: int, device: torch.device) -> int:
    return count // 100 if device.type == "cpu" else count


def _covariances(n: int, batch: tuple[int, ...], device: torch.device) -> Tensor:
    """Of four times as many frames as channels."""
    frames = torch.randn(*batch, n, 4 * n, dtype=torch.float64, device=device)
    return frames @ frames.mT / (4 * n)


def _horosphere_rows(device: torch.device) -> Iterator[Row]:
    """The MLP has the same four matrices, with tanh between them."""
    ball, layers = gm.PoincareBall(16), [nn.Linear(16, 250), nn.Linear(250, 16), nn.Linear(16, 250), nn.Linear(250, 16)]
    field = gm.nn.InducedField(gm.nn.Horospheres(ball, 250), hidden=16).to(device)
    mlp = nn.Sequential(*[part for layer in layers for part in (nn.Tanh(), layer)][1:]).to(device)
    x = ball.sample(_scaled(1_000_000, device), radius=2, dtype=torch.float32, device=device)
    given = x, torch.rand_like(x), list(field.parameters())
    forms = {
        "direct autograd": _step(partial(direct_horosphere_block, field), *given, DIRECT_CHUNK),
        "eager": _step(field.step, *given),
        "compiled": _step(torch.compile(field.step, fullgraph=True), *given),
    }
    task = f"horosphere block, N = {len(x):,}, d = 16, k = 250, float32"
    yield from _race(task, forms, device, 1e-3, "≥ 20×")
    residual = _step(torch.compile(lambda x: x + mlp(x), fullgraph=True), *given[:2], list(mlp.parameters()))
    residual()
    plain, compiled = (_milliseconds(work, device) for work in (residual, forms["compiled"]))
    yield task, "compiled MLP", f"{plain:.2f}", f"the compiled block takes {compiled / plain:.1f}× as long", "≤ 3×"


def _distance_by_eigh(pairs: Tensor) -> Tensor:
    inverse_root = through_eigh(pairs[:, 0], torch.rsqrt)
    return torch.linalg.eigvalsh(inverse_root @ pairs[:, 1] @ inverse_root).log().norm(dim=-1)


def _distance_rows(n: int, count: int, device: torch.device, *, compiled: bool = True) -> Iterator[Row]:
    spd, pairs = gm.SPD(n), _covariances(n, (_scaled(count, device), 2), device)

    def distance(pairs: Tensor) -> Tensor:
        return spd.dist(*pairs.unbind(1))

    given = pairs, torch.rand_like(pairs[:, 0, 0, 0]), []
    forms = {"eigh": _step(_distance_by_eigh, *given, LARGEST_BATCH), "eager": _step(distance, *given)}
    if compiled:
        forms["compiled"] = _step(torch.compile(distance, fullgraph=True, dynamic=False), *given)
    task = f"SPD({n}) dist, batch {len(pairs):,}, float64"
    yield from _race(task, forms, device, 1e-8, "≥ 10×" if compiled else "")


def _large_matrix_rows(n: int, device: torch.device) -> Iterator[Row]:
    """At the default batch of training. The eigendecompositions take the time, so nothing is compiled."""
    count = 512
    yield from _distance_rows(n, count, device, compiled=False)
    field = gm.nn.SpectralField(gm.SPD(n), nn.Sequential(nn.Linear(n, n), nn.Tanh())).to(device, torch.float64)
    x = _covariances(n, (_scaled(count, device),), device)
    given = x, torch.rand_like(x), list(field.parameters())
    forms = {"eigh": _step(partial(direct_spectral_block, field), *given), "eager": _step(field.step, *given)}
    yield from _race(f"SPD({n}) spectral block, batch {len(x):,}, float64", forms, device, 1e-8)


def _network_rows(device: torch.device) -> Iterator[Row]:
    """A reconstruction with too few neurons is made again with more boundary points."""
    spd, width, tol = gm.SPD(2), _scaled(10_000_000, device), 1e-3 if device.type == "cpu" else 1e-9
    f = gm.targets.wishart(spd, 2, [[1.5, 0.4], [0.4, 0.8]]) - 0.7 * gm.targets.wishart(spd, 3)
    result = gm.reconstruct(spd, f, tol=tol, device=device)
    if result.network.width < width:
        grid = dataclasses.replace(result.grid, boundary=math.ceil(result.grid.boundary * width / result.network.width))
        result = gm.reconstruct(spd, f, tol=tol, grid=grid, rho=result.rho, device=device)
    x = spd.sample(_scaled(1_000_000, device), device=device)
    error = float((result.network(x) - f(x)).abs().max())
    task = f"SPD(2) network, {result.network.width:,} neurons at {len(x):,} points, float64"
    yield task, "eager", f"{_milliseconds(lambda: result.network(x), device):.2f}", f"error {error:.0e}", "< 1000 ms"
    if not error <= tol:
        raise AssertionError(f"the network's error is {error:.1e}, above {tol:.0e}")


def _training_rows(device: torch.device) -> Iterator[Row]:
    """No other task should wait for scikit-learn to load."""
    from .gpu_training import training_rows

    return training_rows(device)


TASKS: dict[str, Callable[[torch.device], Iterator[Row]]] = {
    "network": _network_rows,
    "spd20": partial(_large_matrix_rows, 20),
    "spd50": partial(_large_matrix_rows, 50),
    "horospheres": _horosphere_rows,
    "spd2": partial(_distance_rows, 2, 1_000_000),
    "spd3": partial(_distance_rows, 3, 1_000_000),
    "training": _training_rows,
}


def rows(device: torch.device, tasks: Sequence[str] = tuple(TASKS)) -> Iterator[Row]:
    for task in tasks:
        torch.manual_seed(0)
        yield from TASKS[task](device)


def _main(name: str, path: str, *tasks: str) -> None:
    try:
        device = usable_device(name)
    except ValueError as error:
        sys.exit(str(error))
    with open(path, "a", encoding="utf-8", buffering=1) as file:
        if not tasks:
            hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else name
            print(f"torch {torch.__version__}, Python {sys.version.split()[0]}, {hardware}\n", file=file)
            print(heading(HEADER), file=file)
        for row in rows(device, tasks):
            print(line(row), file=file)


if __name__ == "__main__":
    _main(*sys.argv[1:])
