"""Forward plus backward through the maps, beside the fastest peer that is installed."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

import geomnn as gm

from .peers import LIBRARIES, operations
from .timing import least_seconds

HEADER = ("forward and backward", "fastest peer", "its ms", "geomnn ms", "ratio", "compiled ratio", "formula ratio")
ROUNDS = 7


class Task(NamedTuple):
    """With ``learnt``, geomnn also finds the curvature's gradient. The peers keep theirs fixed, which is quicker."""

    name: str
    kind: str
    operation: str
    inputs: tuple[Tensor, Tensor]
    learnt: bool = False


def _ball_tasks(generator: torch.Generator) -> Iterator[Task]:
    direction = torch.nn.functional.normalize(torch.randn(3, 100_000, 16, generator=generator), dim=-1)
    x, y, v = 0.9 * torch.rand(3, 100_000, 1, generator=generator) * direction
    for operation, second in (("dist", y), ("exp", v), ("log", y)):
        yield Task(f"ball {operation}, 1e5 × 16, float32", "poincare", operation, (x, second))
        yield Task("the same, curvature learnt", "poincare", operation, (x, second), learnt=True)
    yield Task("ball cdist, 2000 × 2000", "poincare", "cdist", (x[:2000], y[:2000]))
    clusters = x[:10].repeat(200, 1) + 1e-4 * direction[:2, :2000]
    yield Task("the same in 10 tight clusters", "poincare", "cdist", (clusters[0], clusters[1]))


def _spd_tasks(generator: torch.Generator) -> Iterator[Task]:
    """Sample covariances of four times as many frames as channels."""
    for n, count in ((2, 100_000), (3, 100_000), (20, 1024), (50, 256)):
        frames = torch.randn(2, count, n, 4 * n, dtype=torch.float64, generator=generator)
        x, y = frames @ frames.mT / (4 * n)
        for operation, second in (("dist", y), ("exp", (y - x) / 10)):
            yield Task(f"SPD({n}) {operation}, batch {count:,}, float64", "spd_affine", operation, (x, second))


def _round_trip(function: Callable[..., Tensor], inputs: list[Tensor]) -> Callable[[], object]:
    weights = torch.rand_like(function(*inputs))
    return lambda: torch.autograd.grad(function(*inputs), inputs, weights, allow_unused=True)


def _by_formula(function: Callable[..., Tensor], inputs: list[Tensor]) -> Callable[[], object]:
    """``torch.func`` takes the plain formulas, as higher derivatives do."""
    weights, plain = torch.rand_like(function(*inputs)), [tensor.detach() for tensor in inputs]
    return lambda: torch.func.vjp(function, *plain)[1](weights)


def _prepare(task: Task, device: torch.device) -> tuple[dict[str, Callable[..., Tensor]], list[Tensor]]:
    inputs = [tensor.to(device).requires_grad_() for tensor in task.inputs]
    curvature = -1.0 if task.kind == "poincare" else None
    maps = {library: operations(library, task.kind, inputs[0].shape[1], curvature) for library in LIBRARIES}
    functions = {library: own[task.operation] for library, own in maps.items() if own}
    if not task.learnt:
        return functions, inputs
    ball = gm.PoincareBall(inputs[0].shape[1], learnable=True).to(device)
    ball.forward = getattr(ball, task.operation)
    functions = {name: lambda x, y, _, function=function: function(x, y) for name, function in functions.items()}
    functions["geomnn"] = lambda x, y, weight: torch.func.functional_call(ball, {"log_curvature": weight}, (x, y))
    return functions, [*inputs, ball.log_curvature]


def _race(task: Task, device: torch.device) -> dict[str, float]:
    """The libraries take turns, and each keeps its least time. After three rounds the clearly slower peers drop out."""
    functions, inputs = _prepare(task, device)
    work = {name: _round_trip(function, inputs) for name, function in functions.items()}
    best = dict.fromkeys(work, math.inf)
    for turn in range(ROUNDS):
        fastest = min(seconds for name, seconds in best.items() if name != "geomnn")
        for name in work:
            if turn < 3 or name == "geomnn" or best[name] < 1.5 * fastest:
                best[name] = min(best[name], least_seconds(work[name], device))
    return best


def _row(task: Task, best: dict[str, float], device: torch.device) -> tuple[str, ...]:
    functions, inputs = _prepare(task, device)
    torch.compiler.reset()
    compiled = _round_trip(torch.compile(functions["geomnn"], fullgraph=True), inputs)
    own = [best["geomnn"]]
    own += [least_seconds(work, device, ROUNDS) for work in (compiled, _by_formula(functions["geomnn"], inputs))]
    peer = min(best.keys() - {"geomnn"}, key=best.__getitem__)
    return task.name, peer, f"{1e3 * best[peer]:.3g}", f"{1e3 * own[0]:.3g}", *(f"{best[peer] / t:.1f}" for t in own)


def table(tasks: list[Task], device: torch.device) -> Iterator[tuple[str, ...]]:
    """All the races come first. The compiler and the formulas leave a large free heap, which changes what they show."""
    if len(LIBRARIES) == 1:
        raise SystemExit('this table needs a peer: pip install ".[peers]"')
    with warnings.catch_warnings(action="ignore"):
        for task, best in [(task, _race(task, device)) for task in tasks]:
            yield _row(task, best, device)


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    generator = torch.Generator().manual_seed(0)
    return table([*_ball_tasks(generator), *_spd_tasks(generator)], device)
