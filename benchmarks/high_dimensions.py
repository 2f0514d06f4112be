"""Learning in high dimension: regression on hyperbolic space and on SPD(10), and a head for scikit-learn's digits."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from pyriemann.tangentspace import TangentSpace
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch import Tensor, nn

import geomnn as gm

from .growth import seconds

HEADER = ("task", "target or model", "test score", "`validation_score_`", "the peer's", "seconds", "the peer's")

_TEST = 2000
_SEED = 100
_HARD = gm.PoincareBall(16)
# Space, radius, whether the distance from the origin is uniform (else the normal coordinates are), rows, target.
_HYPERBOLIC = [
    (gm.PoincareBall(16), 3, False, 600, "first coordinate"),
    (gm.PoincareBall(16), 1, False, 1000, "exp(-d²)"),
    (gm.Hyperboloid(16), 3, False, 1000, "squared distance"),
    (gm.PoincareBall(32), 3, True, 1000, "exp(-d²)"),
    (gm.Hyperboloid(32), 2, False, 1000, "sine and cosine of two coordinates"),
    (gm.PoincareBall(64), 3, False, 1000, "distance"),
    (gm.Hyperboloid(64), 3, False, 1000, "first coordinate"),
    (gm.PoincareBall(64), 3, False, 1000, "sine and cosine of two coordinates"),
    (_HARD, 3, False, 1000, "exp(-d²)"),
    (_HARD, 3, False, 1000, "a full wave of a normal coordinate"),
    (_HARD, 3, False, 20_000, "exp(-d²)"),
    (_HARD, 3, False, 20_000, "a full wave of a normal coordinate"),
]
# Rows, the deviation of the noise over that of the target, target.
_MATRICES = [
    (1000, 0.0, "tanh of a log-variance ratio"),
    (3000, 0.3, "tanh of a log-variance ratio"),
    (1000, 0.0, "distance"),
    (1000, 0.0, "trace"),
    (1000, 0.0, "a correlation"),
    (1000, 0.0, "largest log eigenvalue"),
    (1000, 0.0, "log-determinant"),
    (1000, 0.0, "linear in the logarithm"),
    (1000, 0.5, "linear in the logarithm"),
    (80, 0.3, "distance"),
    (80, 0.3, "linear in the logarithm"),
]


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    yield from hyperbolic_rows(device)
    yield from remedy_rows(device)
    yield from matrix_rows(device)
    yield from exact_peer_rows(device)
    yield from digit_rows(device)


def _compare(space: Any, x: Tensor, y: Tensor, noise: float, tangent: Any, device: torch.device) -> tuple[str, ...]:
    """R² against the values without noise, and the seconds to fit, of the regressor and of tangent-space ridge.

    The regressor's own score comes second. It is against the values with noise.
    """
    points, values = x.numpy(), y.numpy()
    noisy = values + noise * values.std() * np.random.default_rng(_SEED).normal(size=len(values))
    regressor = gm.estimators.HorosphericalRegressor(space, device=str(device))
    models = [regressor, make_pipeline(tangent, RidgeCV(np.logspace(-6, 4, 21)))]
    with warnings.catch_warnings(action="ignore"):
        times = [seconds(partial(model.fit, points[_TEST:], noisy[_TEST:]), device) for model in models]
    ours, peer = (model.score(points[:_TEST], values[:_TEST]) for model in models)
    return *(f"{score:.4f}" for score in (ours, regressor.validation_score_, peer)), *(f"{t:.2g}" for t in times)


def _hyperbolic_problem(index: int) -> tuple[str, Tensor, Tensor]:
    """The name of the task, the points and the values."""
    space, radius, uniform, count, name = _HYPERBOLIC[index]
    generator = torch.Generator().manual_seed(_SEED + index)
    flat = gm.Euclidean(space.dim).sample(_TEST + count, radius=radius, generator=generator)
    if uniform:
        flat = radius * torch.rand(len(flat), 1, generator=generator) * nn.functional.normalize(flat)
    x, ball = space.normal_point(space.origin(), flat), gm.PoincareBall(space.dim).normal_point(0 * flat[0], flat)
    distance = space.dist(space.sample(1, radius=radius / 3, generator=generator), x)
    y = {
        "first coordinate": x[:, -space.dim],
        "distance": distance,
        "squared distance": distance**2,
        "exp(-d²)": torch.exp(-(distance**2)),
        "sine and cosine of two coordinates": torch.sin(3 * ball[:, 0]) + torch.cos(2 * ball[:, 1]),
        "a full wave of a normal coordinate": torch.sin(torch.pi / 2 * flat[:, 0] / flat.std()),
    }[name]
    spread = ", any distance" if uniform else ""
    return f"{type(space).__name__}({space.dim}), radius {radius}{spread}, {count:,} rows", x, y


def _logarithm(space: Any) -> FunctionTransformer:
    return FunctionTransformer(partial(space.log, space.origin()))


def hyperbolic_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for index, (space, *_, name) in enumerate(_HYPERBOLIC):
        task, x, y = _hyperbolic_problem(index)
        yield task, name, *_compare(space, x, y, 0.0, _logarithm(space), device)


def remedy_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    """The two hard targets with 1,000 rows, after a change of the values or of the points."""
    space, regressor = _HARD, partial(gm.estimators.HorosphericalRegressor, device=str(device))
    of_logarithm = TransformedTargetRegressor(regressor(space), func=np.log, inverse_func=np.exp)
    for name, remedy, model in (
        ("exp(-d²)", "fitted by its logarithm", of_logarithm),
        ("a full wave of a normal coordinate", "in the tangent space", make_pipeline(_logarithm(space), regressor())),
    ):
        task, x, y = _hyperbolic_problem(_HYPERBOLIC.index((space, 3, False, 1000, name)))
        time = seconds(partial(model.fit, x[_TEST:].numpy(), y[_TEST:].numpy()), device)
        score = model.score(x[:_TEST].numpy(), y[:_TEST].numpy())
        yield task, f"{name}, {remedy}", f"{score:.4f}", "", "", f"{time:.2g}", ""


def matrix_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    """Sample covariances of 30 draws from a Gaussian whose covariance is far from the identity."""
    space = gm.SPD(10)
    for index, (count, noise, name) in enumerate(_MATRICES):
        generator = torch.Generator().manual_seed(_SEED + index)
        normal = partial(torch.randn, generator=generator, dtype=torch.float64)
        mixing = space.sample(1, radius=1.5, generator=generator)[0]
        signals = mixing @ normal(_TEST + count, 10, 30)
        x = signals @ signals.mT / 30
        variances = (normal(2, 10) @ signals).square().mean(-1).log()
        ratio = variances[:, 0] - variances[:, 1]
        y = {
            "tanh of a log-variance ratio": torch.tanh(3 * (ratio - ratio.mean())),
            "distance": space.dist(torch.eye(10).double(), x),
            "trace": x.diagonal(dim1=1, dim2=2).sum(1),
            "a correlation": x[:, 0, 1] / (x[:, 0, 0] * x[:, 1, 1]).sqrt(),
            "largest log eigenvalue": torch.linalg.eigvalsh(x)[:, -1].log(),
            "log-determinant": torch.linalg.eigvalsh(x).log().sum(1),
            "linear in the logarithm": (gm.manifolds.logm(x) * normal(10, 10)).sum((1, 2)),
        }[name]
        task = f"SPD(10), {count:,} rows" + (f", noise {noise}" if noise else "")
        yield task, name, *_compare(space, x, y, noise, TangentSpace(), device)


def exact_peer_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    """Widely spread covariances about the identity, where the peer's tangent space is that of the target."""
    normal = partial(torch.randn, generator=torch.Generator().manual_seed(_SEED), dtype=torch.float64)
    signals = normal(_TEST + 1000, 10, 15)
    x = signals @ signals.mT / 15
    y = (gm.manifolds.logm(x) * normal(10, 10)).sum((1, 2))
    task = "SPD(10), 1,000 rows, 15 draws about the identity"
    yield task, "linear in the logarithm", *_compare(gm.SPD(10), x, y, 0.0, TangentSpace(), device)


def digit_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    """The mean accuracy of three seeds. The peer has the same layers in flat space."""
    flat, flat_time = _digits(gm.Euclidean(64), None, False, device)
    for name, radius, weighted in (("`weighted=False`, `max_radius=2`", 2.0, False), ("the defaults", None, True)):
        score, time = _digits(gm.PoincareBall(64), radius, weighted, device)
        yield "digits, PoincareBall(64), 1,200 rows", name, score, "", flat, time, flat_time


def _digits(space: Any, radius: float | None, weighted: bool, device: torch.device) -> tuple[str, str]:
    images, labels = load_digits(return_X_y=True)
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    x, y = torch.tensor(images / 16).float()[order].to(device), torch.tensor(labels)[order].to(device)
    scores = []

    def run() -> None:
        torch.manual_seed(_SEED + len(scores))
        entry = gm.nn.FromEuclidean(64, space, max_radius=radius)
        head = gm.nn.HorosphericalNetwork(space, 64, out_features=10, weighted=weighted)
        model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), entry, head).to(device)
        optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 20)
        for _ in range(20):
            for batch in torch.randperm(1200).split(100):
                optimiser.zero_grad()
                nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
                optimiser.step()
            schedule.step()
        scores.append(100 * (model(x[1200:]).argmax(1) == y[1200:]).float().mean().item())

    with warnings.catch_warnings(action="ignore"):
        time = seconds(run, device, 3)
    return f"{np.mean(scores):.1f}% ({min(scores):.1f} to {max(scores):.1f})", f"{time:.2g}"
