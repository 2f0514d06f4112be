"""Time and peak memory at ten times the usual points, neurons or nodes."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

import geomnn as gm
from geomnn._catalogue import DEFAULT_SPACES, SETTINGS
from geomnn._util.memory import reusing_memory
from geomnn.data import stratified
from geomnn.training._graphs import GraphProblem, default_model, fit_graph

from .growth import COLUMNS, cost, growth, seconds

HEADER = ("work", "tenfold", *COLUMNS)
POINTS, NEURONS = 10_000, 256

Rows = Iterator[tuple[str, ...]]


def sample(name: str, count: int, device: torch.device) -> Tensor:
    space, radius, _ = SETTINGS[name]
    return space.sample(count, radius=radius, generator=torch.Generator().manual_seed(0), device=device)


def forward(network: torch.nn.Module, x: Tensor) -> None:
    with torch.no_grad():
        network(x)


def forward_and_backward(network: torch.nn.Module, x: Tensor) -> None:
    x = x.detach().requires_grad_()
    torch.autograd.grad(network(x).sum(), [x, *network.parameters()])


def evaluation(name: str, kind: str, network: torch.nn.Module, wide: torch.nn.Module, device: torch.device) -> Rows:
    x, many = sample(name, POINTS, device), sample(name, 10 * POINTS, device)
    for passes, run in (("forward", forward), ("with backward", forward_and_backward)):
        label, usual = f"{name}, {kind} network, {passes}", cost(partial(run, network, x), device, 3)
        yield label, "points", *growth(len(x), len(many), usual, cost(partial(run, network, many), device))
        yield label, "neurons", *growth(network.width, wide.width, usual, cost(partial(run, wide, x), device))


def constructed(name: str, device: torch.device) -> Rows:
    """The neurons grow along the boundary rule, the one axis that adds calls of ``f`` and rows to the tables."""
    space, radius, targets = SETTINGS[name]
    build: Callable[..., gm.Reconstruction] = partial(gm.reconstruct, space, targets["bump"], tol=1e-4, device=device)
    grid = build(radius=radius).grid
    builds = [partial(build, grid=dataclasses.replace(grid, boundary=k * grid.boundary)) for k in (1, 10)]
    network, wide = (work().network for work in builds)
    yield f"{name}, reconstruct", "neurons", *growth(network.width, wide.width, *(cost(w, device) for w in builds))
    yield from evaluation(name, "constructed", network, wide, device)


def trainable(name: str, device: torch.device) -> Rows:
    torch.manual_seed(0)
    networks = [
        gm.nn.HorosphericalNetwork(SETTINGS[name].space, k * NEURONS).to(device, torch.float64) for k in (1, 10)
    ]
    yield from evaluation(name, "trainable", *networks, device)


def fitted(device: torch.device) -> Rows:
    space, _, targets = SETTINGS["disk"]
    sets = [sample("disk", k * POINTS, device) for k in (1, 10)]
    costs = [cost(partial(gm.approximate, space, targets["mix"], points=x), device) for x in sets]
    yield "disk, approximate", "points", *growth(*map(len, sets), *costs)


def graph_training(caller: str, device: torch.device, sizes: tuple[int, int] = (100_000, 1_000_000)) -> Rows:
    """Ten epochs of the default model, with ten random edges for each node. It is too long to run again for memory."""
    # The first optimiser of a process imports much of torch.
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])
    times = []
    for nodes in sizes:
        random = np.random.default_rng(0)
        features = random.normal(size=(nodes, 4))
        labels = (features[:, 0] * features[:, 1] > 0).astype(int)
        edges = random.integers(nodes, size=(10 * nodes, 2))
        problem, model, schedule = default_model(GraphProblem(features, edges, labels, stratified(labels, 0)), "ball")
        schedule = dataclasses.replace(schedule, epochs=10)
        times.append(seconds(partial(fit_graph, problem, model, schedule, 0, device), device))
    before, after = times
    columns = f"{sizes[0]:,}", f"{sizes[1]:,}", f"{before:.3g} → {after:.3g}", f"{after / before:.1f}"
    yield f"graph, 10 epochs, {caller}", "nodes and edges", *columns, "", ""


def rows(device: torch.device) -> Rows:
    for name in DEFAULT_SPACES:
        yield from constructed(name, device)
    yield from trainable("disk", device)
    yield from fitted(device)
    yield from graph_training("from Python", device)
    with reusing_memory():
        yield from graph_training("in the command", device)
