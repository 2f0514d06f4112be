"""Short training runs on the built-in data, as the last rows of the GPU benchmark.

They call the training loop directly, since the readers of ``geomnn train`` need pyarrow.
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from geomnn import data, training
from geomnn.training._checkpoint import Checkpoint
from geomnn.training._loop import Run

from .timing import timed

_EPOCHS = 60
_SEED = 0
# Guessing scores a half on the graph, and a third on the matrices.
_LEAST_SCORE = 0.6


def _on_graph(device: torch.device) -> Callable[..., Run]:
    problem, model = training.own_problem(data.epidemic(), "nc", _SEED), training.GraphModel(powers=(0, 2, 0))
    return partial(training.fit_graph, problem, model, training.Schedule(_EPOCHS, 0.03), _SEED, device)


def _on_matrices(n: int, device: torch.device) -> Callable[..., Run]:
    given = data.covariance_classes(n=n)
    split, model = data.stratified(given.labels, _SEED), training.matrix_model("rresnet", "affine")
    schedule = replace(training.MATRIX_SCHEDULE, epochs=_EPOCHS)
    return partial(training.fit_matrices, given.matrices, given.labels, split, model, schedule, _SEED, device)


def training_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    # Deterministic mode may need this setting, which cuBLAS reads when it is first used.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    n = 6 if device.type == "cpu" else 20
    for name, fit in {"a graph": _on_graph(device), f"SPD({n})": _on_matrices(n, device)}.items():
        seconds, (_, history, score) = timed(fit, device)
        yield f"training on {name}, {_EPOCHS} epochs", "eager", f"{1e3 * seconds:.0f}", f"test score {score:.1%}", ""
        if history.diverged is not None or score < _LEAST_SCORE:
            raise AssertionError(f"training on {name} diverged, or scored less than {_LEAST_SCORE:.0%}")
    _check_resumption(_on_graph(device))
    yield "training on a graph, interrupted and resumed", "deterministic", "", "the same curve and weights", ""


class _InterruptionError(Exception):
    pass


def _interrupt(fraction: float) -> None:
    if fraction > 0.5:
        raise _InterruptionError


def _check_resumption(fit: Callable[..., Run]) -> None:
    """Message passing sums with atomic additions, whose order CUDA fixes only in deterministic mode."""
    fractions: list[float] = []
    with contextlib.ExitStack() as stack:
        stack.callback(torch.use_deterministic_algorithms, torch.are_deterministic_algorithms_enabled())
        torch.use_deterministic_algorithms(True)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        checkpoint = Checkpoint(folder / "checkpoint.safetensors", {}, resume=True)
        with contextlib.suppress(_InterruptionError):
            fit(checkpoint=checkpoint, report=_interrupt)
        resumed, whole = fit(checkpoint=checkpoint, report=fractions.append), fit()
    if len(fractions) != _EPOCHS // 2:
        raise AssertionError(f"the resumed run took {len(fractions)} epochs, and not the last half")
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    if resumed.history != whole.history:
        raise AssertionError("the resumed run has another learning curve")
