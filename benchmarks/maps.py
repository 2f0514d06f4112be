"""Learning a map from a manifold to itself, with and without residual blocks, at equal numbers of parameters.

``python -m benchmarks.maps FILE`` keeps each finished run in FILE, and resumes from it.
"""

import argparse
import functools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

import geomnn as gm
from geomnn._util.journal import Journal, Record

from .map_targets import DISK, SPD4, TARGETS, identity_map
from .markdown import print_table

Activation = Callable[[], nn.Module]

HEADER = ("Map", "Model", "parameters", "rate", "test distance", "ms a step")

TRAINING, VALIDATION, TEST = 2000, 500, 1000
STEPS, BATCH, SEEDS = 500, 128, 3
RATES, FIRST_RATE = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0), 0.03
BLOCKS, HIDDEN = 2, 12
BOUNDARY_POINTS = {DISK: 8, SPD4: 6}


def size(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def perceptron(size: int, width: int, activation: Activation) -> nn.Module:
    return nn.Sequential(nn.Linear(size, width), activation(), nn.Linear(width, size))


def rresnet(space: gm.SymmetricSpace, activation: Activation | None = None) -> nn.Module:
    """The fields have their own tanh nets or, given an activation, nets like those of the Euclidean ResNet."""
    features = [gm.nn.Horospheres(space, BOUNDARY_POINTS[space]) for _ in range(BLOCKS)]
    if activation is None:
        fields = [gm.nn.InducedField(each, hidden=HIDDEN) for each in features]
    else:
        fields = [gm.nn.InducedField(each, perceptron(each.size, HIDDEN, activation)) for each in features]
    return gm.nn.Chain(identity_map(space, space), gm.nn.RResNet(fields))


def tangent_mlp(space: gm.Manifold, width: int, activation: Activation) -> nn.Module:
    hidden = gm.Euclidean(width)
    layers = activation(), nn.Linear(width, width), activation()
    return gm.nn.Chain(gm.nn.LinearMap(space, hidden), *layers, gm.nn.LinearMap(hidden, space))


def euclidean_resnet(space: gm.Manifold, width: int, activation: Activation) -> nn.Module:
    """Blocks ``v + net(v)`` on the normal coordinates about the origin."""
    flat = gm.Euclidean(space.dim)
    blocks = gm.nn.RResNet([gm.nn.EmbeddedField(flat, perceptron(flat.dim, width, activation)) for _ in range(BLOCKS)])
    return gm.nn.Chain(identity_map(space, flat), blocks, identity_map(flat, space))


def models(space: gm.SymmetricSpace) -> dict[str, Callable[[], nn.Module]]:
    """What builds each model. The Euclidean ones get the width that brings them nearest to the RResNet's size."""
    budget = size(rresnet(space))

    def matched(build: Callable[..., nn.Module], activation: Activation) -> Callable[[], nn.Module]:
        width = min(range(1, 64), key=lambda width: abs(size(build(space, width, activation)) - budget))
        return lambda: build(space, width, activation)

    builders = {
        "RResNet, tanh": lambda: rresnet(space),
        "Euclidean ResNet, tanh": matched(euclidean_resnet, nn.Tanh),
        "Tangent MLP, tanh": matched(tangent_mlp, nn.Tanh),
        "Tangent MLP, SiLU": matched(tangent_mlp, nn.SiLU),
        "No block": lambda: identity_map(space, space),
    }
    if space is DISK:
        builders["RResNet, SiLU"] = lambda: rresnet(space, nn.SiLU)
        builders["Euclidean ResNet, SiLU"] = matched(euclidean_resnet, nn.SiLU)
    else:
        builders["RResNet, tanh, congruence"] = lambda: gm.nn.Chain(rresnet(space), gm.nn.Congruence(SPD4))
        builders["No block, congruence"] = lambda: gm.nn.Chain(identity_map(space, space), gm.nn.Congruence(SPD4))
    return builders


@functools.cache
def examples(target: str, seed: int, device: torch.device) -> list[tuple[Tensor, Tensor]]:
    """Points and their images, for training, validation and testing."""
    space, function, radius = TARGETS[target]
    sizes = [TRAINING, VALIDATION, TEST]
    x = space.sample(sum(sizes), radius=radius, generator=torch.Generator().manual_seed(1 + seed))
    return list(zip(x.to(device).split(sizes), function(x).to(device).split(sizes), strict=True))


def train(target: str, build: Callable[[], nn.Module], rate: float, seed: int, device: torch.device) -> Record:
    """Adam on the mean squared distance, with a cosine schedule. The last model is scored by its mean distance."""
    space = TARGETS[target].space
    (x, y), *held_out = examples(target, seed, device)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        batches = torch.randint(len(x), (STEPS, BATCH)).to(device)
        model = build().to(device, torch.float64)
    optimiser = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    started = time.process_time()
    for batch in batches:
        optimiser.zero_grad()
        space.sqdist(model(x[batch]), y[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    seconds = time.process_time() - started
    with torch.no_grad():
        distances = [float(space.dist(model(points), images).mean()) for points, images in held_out]
    validation, test = (math.inf if math.isnan(distance) else distance for distance in distances)
    return {"parameters": size(model), "validation": validation, "test": test, "seconds": seconds}


def best_rate(error: Callable[[float], float]) -> float:
    """Walk along ``RATES`` until neither neighbour has a smaller error."""
    index = RATES.index(FIRST_RATE)
    while True:
        best = min(RATES[max(index - 1, 0) : index + 2], key=error)
        if error(best) >= error(RATES[index]):
            return RATES[index]
        index = RATES.index(best)


def row(target: str, name: str, build: Callable[[], nn.Module], device: torch.device, runs: Journal) -> tuple[str, ...]:
    """The first seed's validation data choose the rate."""

    def run(rate: float, seed: int) -> Record:
        key = {"target": target, "model": name, "steps": STEPS, "rate": rate, "seed": seed}
        return runs.find(key) or runs.add(key | train(target, build, rate, seed, device))

    rate = best_rate(lambda rate: run(rate, 0)["validation"])
    records = [run(rate, seed) for seed in range(SEEDS)]
    errors = torch.tensor([record["test"] for record in records])
    distance = f"{errors.mean():.3f} ± {errors.std():.3f}"
    milliseconds = 1000 * statistics.median(record["seconds"] for record in records) / STEPS
    return target, name, f"{records[0]['parameters']:,}", f"{rate:g}", distance, f"{milliseconds:.1f}"


def rows(device: torch.device, path: Path | None = None) -> Iterator[tuple[str, ...]]:
    runs = Journal(path, ("target", "model", "steps", "rate", "seed"), "test", "benchmarks.maps")
    for target, (space, _, _) in TARGETS.items():
        for name, build in models(space).items():
            yield row(target, name, build, device, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.maps", description=__doc__)
    parser.add_argument("file", type=Path, help="a line of JSON for each finished run")
    print_table(HEADER, rows(torch.device("cpu"), parser.parse_args().file))
