"""The compact set on which ``f`` is known: a ball, or given points. All calls of ``f`` go through here."""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from .._numerics.ascent import jitter, spread
from .._numerics.blocks import blocks
from .._numerics.elementary import distinct_rows
from .._util.arguments import Device, shaped
from ..harmonic import Function, GeodesicBall, checked_call, enclosing_ball, read_values
from ..manifolds import SymmetricSpace
from ..nn import HorosphericalNetwork, log_factor_range, log_factor_ranges
from ..ridgelet import HIGH_DIMENSION, Effort, ErrorSearch, Network
from ._neurons import Neurons

# The square of the factor exp(varrho . <x,u>) has mean one on the rim, so a peak P of that square covers 1 / P of it.
# Past this P, the few hundred points of a small fit no longer show a neuron's peak.
_NARROW_PEAK = 32
# The work of one neuron's value at one point, in floating-point operations of a matrix product. In a high dimension
# <x,u> adds a constant, a term for each dimension, and one for each pair of its entries (all empirical).
VALUE_COST = 1000
_HEIGHT_COST, _DIMENSION_COST, _PAIR_COST = 1000, 60, 6000
# Every network is measured at all the given points. With more than this, that is work for an accelerator.
_MOST_POINTS_ON_HOST = 100_000


class _OnDevice(nn.Module):
    """``f`` for points on the host. It is a module so that ``checked_call`` still finds the dtype of one inside."""

    def __init__(self, f: Function, device: torch.device) -> None:
        super().__init__()
        self.f = f
        self.device = device

    def forward(self, x: Any) -> Any:
        return self.f(x.to(self.device, non_blocking=True) if isinstance(x, Tensor) else x)


class Domain(ABC):
    """A set within ``radius`` of ``center``. A *site* names one of its points.

    Attributes:
        home: The device on which ``f`` is called.
        device: The device of all other work: the same, or the CPU if that is to be ``on_host``.
        size: The largest ``|f|`` that a first scan found.
        count: The number of points.
        resolution: About the width of the widest feature that the search could miss.
        exact: Whether one search meets every point, so that no further one can find more.
        sparse: Whether the dimension is so high that a sample misses most of what a neuron does in the set.
        has_narrow_factor: Whether a sample misses the peak of ``exp(varrho . <x,u>)``.
        height_cost: What ``<x,u>`` adds to ``VALUE_COST``.
        calls: At how many points ``f`` has been called.
        scatter: The largest difference between a value given at a repeated point and the mean of those there.
    """

    size: float
    count: float
    resolution: float
    exact = False
    scatter = 0.0

    def __init__(self, space: SymmetricSpace, f: Function, center: Tensor, radius: float, home: torch.device) -> None:
        self.home = home
        space._check_ball(center, radius)
        self.space, self.center, self.radius, self.device = space, center, radius, center.device
        self._f = f if home == self.device else _OnDevice(f, home)
        self.is_complex = False
        self.has_narrow_factor = log_factor_range(space, radius) > math.log(_NARROW_PEAK)
        self.sparse = space.dim >= HIGH_DIMENSION
        cost = _HEIGHT_COST + _DIMENSION_COST * space.dim + _PAIR_COST * math.comb(space.rank, 2)
        self.height_cost = cost if self.sparse else 0
        self.calls = 0

    def _call(self, x: Tensor) -> Tensor:
        values = checked_call("f", self._f, x)
        self.is_complex |= values.is_complex()
        self.calls += len(x)
        return values

    @abstractmethod
    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        """Up to ``count`` further sites, spread over the set."""

    @abstractmethod
    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        """The points, and the values of ``f``."""

    @abstractmethod
    def extended(self, x: Tensor) -> Tensor:
        """``f`` at the points of the set that are nearest to ``x``."""

    @abstractmethod
    def peaks(self, network: Network, effort: Effort, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Sites where ``|network - f|`` peaks, and the errors there."""

    def factor_range(self) -> tuple[float, str]:
        """The logarithm of the range of ``exp(varrho . <x,u>)`` on the set, and what to call the set."""
        return log_factor_range(self.space, self.radius), f"a ball of radius {self.radius:.3g}"

    def narrow_peaks(self, neurons: Neurons) -> Tensor | None:
        """The sites at which these neurons peak, if a sample of the set would miss them."""
        return None

    def around(self, sites: Tensor, generator: torch.Generator) -> Tensor:
        """The sites, with neighbours at every small distance where the set has them."""
        return sites

    def recheck(self, network: Function, sites: Tensor, errors: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """A search's peaks, with the worst of the ``most`` latest sites from ``draw`` if the search missed it."""
        return sites, errors

    def errors(self, network: Function, sites: Tensor) -> Tensor:
        x, values = self.at(sites)
        return (network(x) - values).abs().nan_to_num(math.inf, math.inf)


class Ball(Domain):
    """Its sites are those of ``GeodesicBall``."""

    count = math.inf

    def __init__(
        self, space: SymmetricSpace, f: Function, center: Tensor, radius: float, landmarks: Any, on_host: bool
    ) -> None:
        home, center = center.device, center.cpu() if on_host else center
        super().__init__(space, f, center, radius, home)
        self._ball = GeodesicBall(space, center, radius)
        self._search = ErrorSearch(self._ball, self._call, self._ball.read_landmarks(landmarks))
        self._drawn = center.new_zeros(1, space.dim)
        self.size = self._search.size
        self.resolution = self._search.scan.resolution

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        sites = spread(count, self.space.dim, generator).to(self.device)
        self._drawn = torch.cat([self._drawn, sites])
        return sites

    def recheck(self, network: Function, sites: Tensor, errors: Tensor, most: int) -> tuple[Tensor, Tensor]:
        drawn = self._drawn[-most:]
        error, worst = self.errors(network, drawn).max(0, keepdim=True)
        if error <= errors.max():
            return sites, errors
        self._search.remember(drawn[worst])
        return torch.cat([sites, drawn[worst]]), torch.cat([errors, error])

    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        x = self._ball.points(sites)
        return x, self._call(x)

    def extended(self, x: Tensor) -> Tensor:
        return self._call(self._ball.nearest(x))

    def around(self, sites: Tensor, generator: torch.Generator) -> Tensor:
        return torch.cat([sites, jitter(sites, 0.1, 3, 0.01, generator).flatten(0, 1)])

    def peaks(self, network: Network, effort: Effort, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        if not (self.sparse and isinstance(network, HorosphericalNetwork)):
            return self._search.peaks(network, effort, generator)
        # The search evaluates the neurons directly, which is quicker. The errors returned are those of the network.
        a, u, b, c = network.neurons()
        neurons = Neurons(self.space, network.activation, a, u, b, network.weighted)
        sites, _ = self._search.peaks(network, effort, generator, lambda x, values: c @ neurons(x).to(c) - values)
        return sites, self.errors(network, sites)

    def narrow_peaks(self, neurons: Neurons) -> Tensor | None:
        space = self.space
        if not len(neurons) or not (self.sparse or (neurons.weighted and self.has_narrow_factor)):
            return None
        u = space.translate_boundary(self.center, neurons.u)
        return (
            self._ball.towards(u, (1.0, 0.8))
            if neurons.weighted
            else self._ball.towards(u, (1.0, 0.6, -1.0), neurons.a)
        )


class Points(Domain):
    """A site is an index. ``f`` is an array of the values, or is called once at all the points. Errors are exact."""

    exact = True
    resolution = 0.0

    def __init__(self, space: SymmetricSpace, f: Any, points: Any, device: Device, on_host: bool) -> None:
        x = shaped("points", points, space.point_shape, device).detach()
        if x.numel() == 0:
            raise ValueError("points is empty")
        space.check_point(points, name="points")
        batch = x.shape[: x.ndim - len(space.point_shape)]
        home, x = x.device, x.double().reshape(-1, *space.point_shape)
        self.points = x = x.cpu() if on_host and len(x) <= _MOST_POINTS_ON_HOST else x
        center, _ = enclosing_ball(space, x[:: math.ceil(len(x) / 256)])
        radius = float(space.dist(center, x).max())
        super().__init__(space, f, center, radius if radius > 1e-12 * space.length_scale else space.length_scale, home)
        self.values = self._call(x) if callable(f) else read_values("f", f, batch, self.device)
        self.is_complex = self.values.is_complex()
        if not callable(f):
            label = distinct_rows(x)[1]
            means = torch.zeros_like(self.values).index_add_(0, label, self.values)[label] / label.bincount()[label]
            self.scatter = float((self.values - means).abs().max())
        self.size, self.count = float(self.values.abs().max()), len(x)
        self._unused = torch.randperm(len(x), generator=torch.Generator().manual_seed(0)).to(self.device)

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        sites, self._unused = self._unused[:count], self._unused[count:]
        return sites

    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        return self.points[sites], self.values[sites]

    def factor_range(self) -> tuple[float, str]:
        centered = self.space.translate(self.center, self.points, inverse=True)
        return float(log_factor_ranges(self.space, centered).max()), "these points"

    def extended(self, x: Tensor) -> Tensor:
        parts = blocks(len(x), len(self.points), self.device)
        return self.values[torch.cat([self.space.cdist(x[part], self.points).argmin(1) for part in parts])]

    def peaks(self, network: Network, effort: Effort, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        errors = self.errors(network, torch.arange(len(self.points), device=self.device))
        errors, sites = errors.topk(min(len(errors), 16 + effort.points // 32))
        return sites, errors
