"""The kernels that an accelerator would launch, and the times that the host would wait for it. None is needed."""

import concurrent.futures
import copy
import dataclasses
import math
import multiprocessing
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

import geomnn as gm
from geomnn._catalogue import SETTINGS
from geomnn.nn._quadrature_tiles import Tiling
from tests import simulated

from .dimensions import bumps

HEADER = ("work", "neurons", "kernels", "host waits", "peak MB")
NEURONS, POINTS = 10_000_000, 1_000_000
_CHECKED = 2000
_ALLOCATING = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "_unsafe_view"}

Row = tuple[str, ...]


class Count(TorchDispatchMode):
    """Counts the operations on one kind of device, each as a kernel unless it is a view or only allocates.

    Attributes:
        waits: The operations among them whose result the host needs.
        peak: The most bytes that their results held at one time.
    """

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.kernels = self.waits = self.peak = 0
        self._sizes: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.is_view:
            return result
        name, made = func.overloadpacket.__name__, self._tensors(result)
        if not made and not self._tensors(args):
            return result
        self.kernels += name not in _ALLOCATING
        self.waits += name in simulated.WAITING
        if not func._schema.is_mutable:
            self._sizes.update({tensor.untyped_storage(): tensor.untyped_storage().nbytes() for tensor in made})
            self.peak = max(self.peak, sum(self._sizes.values()))
        return result

    def _tensors(self, tree: Any) -> list[Tensor]:
        if isinstance(tree, list | tuple):
            return [tensor for branch in tree for tensor in self._tensors(branch)]
        return [tree] if isinstance(tree, Tensor) and tree.device.type == self.kind else []


def count_evaluation(network: gm.nn.QuadratureNetwork, points: int, *, gradient: bool) -> Count:
    """One call, and perhaps its backward pass, at points of the ball.

    The sum runs on meta tensors, which take an accelerator's path. The checks and the choice of that path need values.
    They do not grow with the points, so they are counted on the CPU, at a few, and added. In rank one that
    choice also copies some bounds to the host, which on the CPU is no operation.
    """
    x = network.space.sample(_CHECKED, radius=network.radius, center=network.center, generator=torch.Generator())
    with Count("cpu") as checks:
        tiling = Tiling(network, x, False, keep=gradient)
        for growth in range(1, 2 + gradient):
            list(tiling([x], growth))
    network = copy.deepcopy(network).to("meta")
    x = torch.empty(points, *x.shape[1:], dtype=x.dtype, device="meta", requires_grad=gradient)
    with Count("meta") as count:
        values = network(x)
        if gradient:
            values.sum().backward()
    count.kernels += checks.kernels
    count.waits += checks.waits + (1 + gradient) * (network.space.rank == 1)
    return count


def wide_network(space: gm.SymmetricSpace, f: gm.Target, radius: float, tol: float) -> gm.nn.QuadratureNetwork:
    """A reconstruction with too few neurons is made again with more boundary points."""
    result = gm.reconstruct(space, f, radius=radius, tol=tol)
    if (factor := NEURONS / result.network.width) > 1:
        grid = dataclasses.replace(result.grid, boundary=math.ceil(result.grid.boundary * factor))
        result = gm.reconstruct(space, f, radius=radius, tol=tol, grid=grid, rho=result.rho)
    return result.network


def evaluation_rows(name: str, network: gm.nn.QuadratureNetwork) -> Iterator[Row]:
    for work, gradient in (("values", False), ("with the gradient", True)):
        count = count_evaluation(network, POINTS, gradient=gradient)
        figures = network.width, count.kernels, count.waits, count.peak // 10**6
        yield f"{name} at {POINTS:,} points, {work}", *(f"{figure:,}" for figure in figures)


def approximation_rows() -> list[Row]:
    """A fit branches on its values, so it runs on the simulated device, which also counts copies as waits."""
    simulated.install()
    space, radius, targets = SETTINGS["disk"]
    calls: list[tuple[int, int]] = []

    def f(x: Tensor) -> Tensor:
        before = count.kernels, len(waits)
        values = targets["mix"](x)
        calls.append((count.kernels - before[0], len(waits) - before[1]))
        return values

    with simulated.waits() as waits, Count(simulated.NAME) as count:
        width = gm.approximate(space, f, radius=radius, tol=1e-3, device=simulated.NAME).network.width
    kernels_of_f, waits_of_f = map(sum, zip(*calls, strict=True))
    own = f"{count.kernels - kernels_of_f:,}", f"{len(waits) - waits_of_f:,}"
    return [
        ("approximate on the disk, tol 1e-03, outside f", f"{width:,}", *own, ""),
        (f"the same, inside its {len(calls):,} calls of f", "", f"{kernels_of_f:,}", f"{waits_of_f:,}", ""),
    ]


def rows(device: torch.device) -> Iterator[Row]:
    """The counts are the same whatever the ``device``."""
    spd, disk = gm.SPD(2), gm.PoincareBall(2)
    wisharts = gm.targets.wishart(spd, 2, [[1.5, 0.4], [0.4, 0.8]]) - 0.7 * gm.targets.wishart(spd, 3)
    yield from evaluation_rows("SPD(2)", wide_network(spd, wisharts, 1.0, 1e-9))
    yield from evaluation_rows("disk", wide_network(disk, bumps(disk), 1.5, 1e-12))
    # The simulated device cannot be removed from a process.
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield from pool.submit(approximation_rows).result()
