"""The two spaces again, from the poster's formulas and textbook integrals. Nothing here calls geomnn's mathematics."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import linalg, special

import geomnn as gm


def _on_arrays(function):
    """Torch's elementary functions take under half the time of NumPy's, and sums of neurons consist of little else."""
    return lambda z: function(torch.from_numpy(z)).numpy()


ACTIVATIONS = {
    # The floor, 7e-218, avoids the slow path of an exponential that underflows.
    "gaussian": _on_arrays(lambda z: z.square().mul_(-0.5).clamp_(min=-500).exp_()),
    "tanh": _on_arrays(torch.tanh),
    "sigmoid": _on_arrays(torch.sigmoid),
    "softplus": _on_arrays(lambda z: z.logaddexp(z.new_zeros(()))),
    "relu": lambda z: np.maximum(z, 0),
    "step": lambda z: (z > 0) * 1.0,
}

POINTS = 200
# The most products of a point and a neuron that are held at once. Empirical: it keeps a block in the cache.
_BLOCK = 32_000


class Setting(NamedTuple):
    """A space, an off-centre and non-radial black box on it, and points of a ball with its rim.

    The first point is the origin, and the second lies inside the ball.
    """

    space: gm.SymmetricSpace
    rank: int
    varrho: np.ndarray
    composite_distance: Callable
    f: Callable
    squared_norm: float
    radius: float
    points: np.ndarray

    def values(self):
        return self.f(torch.from_numpy(self.points)).numpy()

    def neuron_sum(self, network, sigma, varrho=None):
        """``sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)`` at the points, with a term for each neuron."""
        a, u, b, c = (part.cpu().numpy() for part in network.neurons())
        varrho = self.varrho if varrho is None else varrho
        # Consecutive neurons with one boundary point share their composite distances.
        turns = (u[1:] != u[:-1]).reshape(len(u) - 1, -1).any(1)
        starts = np.flatnonzero(np.r_[True, turns])
        heights = np.stack([self.composite_distance(x, u[starts]) for x in self.points], 1)
        step = max(1, _BLOCK // len(self.points))
        affine, sums = np.c_[a, b], []
        for height, start, stop in zip(heights, starts, [*starts[1:], len(u)], strict=True):
            blocks = [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
            lifted = np.c_[height, -np.ones(len(height))]
            profile = sum(sigma(lifted @ affine[block].T) @ c[block] for block in blocks)
            sums.append(profile * np.exp(height @ varrho))
        return np.stack(sums, -1).sum(-1)


def cosh_distance(x, y):
    """In the ball of curvature -1, for arrays or tensors."""
    return 1 + 2 * ((x - y) ** 2).sum(-1) / ((1 - (x**2).sum(-1)) * (1 - (y**2).sum(-1)))


def _radii(random, count, radius):
    """Distances from the origin. About a third are those of the rim, where errors tend to be largest."""
    return radius * np.minimum(1.5 * random.random(count), 1)


def _disk():
    # Each term is weight * exp(-k (cosh d(x, y) - 1)).
    terms = [(1.0, 4.0, (0.25, -0.2)), (-0.8, 2.5, (-0.1, 0.35))]

    def f(x):
        return sum(weight * torch.exp(-k * (cosh_distance(x, x.new_tensor(y)) - 1)) for weight, k, y in terms)

    def overlap(k, y, m, z):
        """On the hyperboloid the product is one bump, of sharpness |k y + m z|, and a bump integrates to 2 pi / k."""
        joint = math.sqrt(k**2 + m**2 + 2 * k * m * cosh_distance(np.array(y), np.array(z)))
        return 2 * math.pi * math.exp(k + m - joint) / joint

    def composite_distance(x, u):
        return np.log((1 - x @ x) / ((x - u) ** 2).sum(-1, keepdims=True))

    squared_norm = sum(v * w * overlap(k, y, m, z) for v, k, y in terms for w, m, z in terms)
    polar = [(0, 0), (0.3, 1), (0.6, 5.5), (0.9, 2), (1.2, 4), (1.5, 0.2), (1.5, 3)]
    random, count = np.random.default_rng(0), POINTS - len(polar)
    polar += zip(_radii(random, count, 1.5), random.uniform(0, 2 * math.pi, count), strict=True)
    points = np.array([[math.tanh(r / 2) * math.cos(t), math.tanh(r / 2) * math.sin(t)] for r, t in polar])
    return Setting(gm.PoincareBall(2), 1, np.array([0.5]), composite_distance, f, squared_norm, 1.5, points)


def _spd():
    # Each term is weight * det(P x)^s exp(s (2 - tr(P x))).
    terms = [(1.0, 4.0, np.array([[0.8, -0.3], [-0.3, 1.3]])), (-0.6, 5.0, np.array([[1.4, 0.35], [0.35, 0.9]]))]

    def f(x):
        det = x[:, 0, 0] * x[:, 1, 1] - x[:, 0, 1] * x[:, 1, 0]
        return sum(
            weight * (det * np.linalg.det(p)) ** s * torch.exp(s * (2 - x.flatten(1) @ x.new_tensor(p).flatten()))
            for weight, s, p in terms
        )

    def overlap(s, p, t, q):
        """The multivariate gamma integral, in the Riemannian volume sqrt(2) det(x)^(-3/2) dx11 dx12 dx22."""
        powers = np.linalg.det(p) ** s * np.linalg.det(q) ** t / np.linalg.det(s * p + t * q) ** (s + t)
        return math.sqrt(2) * math.exp(2 * (s + t) + special.multigammaln(s + t, 2)) * powers

    def composite_distance(x, u):
        first = np.einsum("ki,ij,kj->k", u[:, 0], x, u[:, 0], optimize=True)
        return np.log(np.stack([first, np.linalg.det(x) / first], -1)) / 2

    squared_norm = sum(v * w * overlap(s, p, t, q) for v, s, p in terms for w, t, q in terms)
    tangents = [(0, [[1, 0], [0, 0]]), (0.5, [[1, 2], [2, -1]]), (1, [[3, -1], [-1, 0]]), (1, [[-2, 1], [1, -1]])]
    random, count = np.random.default_rng(0), POINTS - len(tangents)
    matrices = random.normal(size=(count, 2, 2))
    tangents += zip(_radii(random, count, 1.0), matrices + matrices.swapaxes(1, 2), strict=True)
    points = np.array([linalg.expm(length * np.array(v) / np.linalg.norm(v)) for length, v in tangents])
    points = (points + points.swapaxes(1, 2)) / 2
    return Setting(gm.SPD(2), 2, np.array([-0.5, 0.5]), composite_distance, f, squared_norm, 1.0, points)


DISK, SPD2 = _disk(), _spd()
BOTH = {"disk": DISK, "spd": SPD2}


def _wave_on_the_disk(x):
    envelope = torch.exp(-3 * (cosh_distance(x, x.new_tensor([0.1, 0.2])) - 1))
    return torch.cos(5 * x[:, 0] - 3 * x[:, 1] + 1) * envelope


def _sech_on_the_disk(x):
    """It decays only exponentially with the distance."""
    return cosh_distance(x, x.new_tensor([-0.3, 0.1])) ** -8


def _envelope_on_spd(x):
    """``(det(x) exp(2 - tr x))^4``, which peaks at the identity with the value 1."""
    det = x[:, 0, 0] * x[:, 1, 1] - x[:, 0, 1] * x[:, 1, 0]
    return (det * torch.exp(2 - x[:, 0, 0] - x[:, 1, 1])) ** 4


def _wave_on_spd(x):
    return torch.cos(x[:, 0, 0] - x[:, 0, 1]) * _envelope_on_spd(x)


def _saddle_on_spd(x):
    return 4 * x[:, 0, 1] * (x[:, 0, 0] - x[:, 1, 1]) * _envelope_on_spd(x)


FUNCTIONS = {
    "disk": {"mix": DISK.f, "wave": _wave_on_the_disk, "sech": _sech_on_the_disk},
    "spd": {"mix": SPD2.f, "wave": _wave_on_spd, "saddle": _saddle_on_spd},
}

# The ledger's words for these functions and points.
DISK_POINTS = f"{POINTS} points within distance 1.5 of the origin"
SPD_POINTS = f"{POINTS} points within distance 1 of $I$"
DISK_MIX = f"a sum of two off-centre bumps, at {DISK_POINTS}"
SPD_MIX = f"a sum of two off-centre Wishart functions, at {SPD_POINTS}"
BOTH_MIXES = f"on the disk {DISK_MIX}; on SPD(2) {SPD_MIX}"
DISK_FUNCTIONS = rf"two off-centre bumps, a wave packet and $\mathrm{{sech}}^8$ of a distance, each at {DISK_POINTS}"
SPD_FUNCTIONS = f"two off-centre Wishart functions, a wave packet and a damped saddle, each at {SPD_POINTS}"


def with_function(name, function):
    """The setting of the space ``name`` with one of its ``FUNCTIONS``."""
    return BOTH[name]._replace(f=FUNCTIONS[name][function], squared_norm=None)


def largest(values):
    return float(np.abs(values).max())


def gauss(panels, low, high, order=16):
    """Gauss-Legendre panels of equal length. One rule of high order would lose a digit in its weights."""
    (nodes, weights), length = np.polynomial.legendre.leggauss(order), (high - low) / panels
    return low + length * np.add.outer(range(panels), (nodes + 1) / 2).ravel(), np.tile(length * weights / 2, panels)


def midpoints(step, high):
    return np.arange(step / 2, high, step)


def half_line(base, step, high):
    """Nodes and weights on ``(0, high)`` for a smooth even integrand: even steps below ``base``, geometric above."""
    v = midpoints(step, math.asinh(high / base))
    return base * np.sinh(v), base * step * np.cosh(v)


def directions(angle):
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def flags(angle):
    return np.stack([directions(angle), directions(angle + np.pi / 2)], -2)


def wavelet(order, width, z):
    """A derivative of the normal density."""
    density = np.exp(-((z / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))
    return (-1 / width) ** order * special.eval_hermitenorm(order, z / width) * density


def wavelet_spectrum(order, width, w):
    return 1j**order * w**order * np.exp(-((width * w) ** 2) / 2)


def sphere_area(dim):
    """Of the unit sphere in ``dim`` coordinates."""
    return 2 * math.pi ** (dim / 2) / math.gamma(dim / 2)


def sech_spectrum(dim, power, lam):
    """The transform of ``cosh(d(o,x))^-power`` on the hyperbolic space of curvature -1."""
    varrho = (dim - 1) / 2
    gammas = special.gamma((power - varrho + 1j * lam) / 2) * special.gamma((power - varrho - 1j * lam) / 2)
    return math.pi**varrho * 2 ** (power - 1) / math.gamma(power) * gammas.real
