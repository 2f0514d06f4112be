"""The error along each axis of the quadrature, the other axes being fine, beside the law that theory predicts.

No exponent is fitted. A law's level is that of its sweep's last point, or of the first if the law is only a bound.
"""

import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from matplotlib import ticker
from matplotlib.figure import Figure
from scipy import integrate, special

from ... import targets
from ..._catalogue import SETTINGS
from ..._util.arguments import ConvergenceWarning
from ..._util.progress import Report
from ...ridgelet import GaussianDerivative, Grid, reconstruct
from ._panels import Row, curve, finish, groups, law, panels, tracked

# The target is the heat kernel at this time, away from the ball's centre.
_TIME = 0.25
_PEAKS: dict[str, list] = {"disk": [0.3, 0.0], "spd": [[1.5, 0.4], [0.4, 0.8]]}
_TOLERANCES = {"disk": 1e-13, "spd": 1e-11}
_FINE = {
    "disk": Grid(boundary=96, scale_step=0.12, scale_max=36, bias_step=0.23, bias_margin=17),
    "spd": Grid(boundary=36, directions=26, scale_base=0.2, scale_step=0.17, scale_max=30, bias_step=0.62),
}
_EVEN, _ODD = GaussianDerivative(18, 2.4), GaussianDerivative(19, 2.2)
# The scales are base * sinh(v): a tiny base makes all that matter geometric, and a huge one makes them even.
_TINY, _HUGE = 1e-4, 1e4


class Sweep(NamedTuple):
    """One curve. ``fields(x)`` changes the fine grid, and ``shape(x)`` is the law up to a constant factor."""

    axis: str
    series: str
    space: str
    activation: str
    rho: GaussianDerivative
    values: Sequence[float]
    fields: Callable[[float], dict[str, float]]
    formula: str
    shape: Callable[[float], float]
    bound: bool = False


def _band_mean(g: Callable[[float], float]) -> float:
    """``int g(w) |rho#(w)| dw / w`` for the even wavelet."""
    order, width = _EVEN.order, _EVEN.width
    return integrate.quad(lambda w: g(w) * w ** (order - 1) * math.exp(-((width * w) ** 2) / 2), 0, 10, epsabs=0)[0]


def _boundary(series: str, space: str, values: Sequence[int], radius: float, formula: str) -> Sweep:
    """In the angle of ``u``, the Poisson kernel at this hyperbolic distance is analytic out to ``tanh(radius / 2)``."""
    return Sweep(
        "boundary",
        series,
        space,
        "gaussian",
        _EVEN,
        values,
        lambda n: {"boundary": n},
        formula,
        lambda n: math.tanh(radius / 2) ** n,
    )


def _directions() -> Sweep:
    """At frequency ``tau``, a pole of the Plancherel density lies ``1 / (sqrt(2) tau)`` from the end of Gauss's rule.

    That leaves ``exp(-2 n sqrt(2 sqrt(2) / (pi tau)))``. The law is its largest product with ``exp(-time tau^2 / 4)``.
    """
    pole = math.sqrt(2 * math.sqrt(2) / math.pi)
    return Sweep(
        "directions",
        "SPD(2)",
        "spd",
        "gaussian",
        _EVEN,
        range(4, 21, 2),
        lambda n: {"directions": n},
        r"$\exp(-c\,N^{4/5})$",
        lambda n: math.exp(-1.25 * _TIME * (2 * pole * n / _TIME) ** 0.8),
        bound=True,
    )


def _geometric_scales() -> Sweep:
    """By Poisson's formula in ``log a``, a product of Mellin transforms at ``2 pi / step``.

    That of ``sigma# rho#`` is a gamma function. That of the target's inversion formula depends on the distance from
    the peak, and the largest on the ball counts.
    """

    def shape(x: float) -> float:
        disk, radius, _ = SETTINGS["disk"]
        farthest = math.tanh(radius / 2 + math.atanh(_PEAKS["disk"][0]))
        points = torch.linspace(0, farthest, 24, dtype=torch.float64)[:, None, None] * torch.tensor([1.0, 0.0])
        lam = torch.arange(-9, 2.6, 0.025, dtype=torch.float64).exp()
        spectrum = disk.plancherel(lam[:, None]) * torch.exp(-_TIME * lam**2)
        mellin = (spectrum * lam ** (1 + 2j * math.pi * x) * disk.spherical_function(lam[:, None], points)).sum(-1)
        return abs(special.gamma(_EVEN.order / 2 + 1j * math.pi * x)) * float(mellin.abs().max())

    return Sweep(
        "geometric scales",
        "gaussian",
        "disk",
        "gaussian",
        _EVEN,
        [1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5],
        lambda x: {"scale_base": _TINY, "scale_step": 1 / x, "bias_step": 0.55, "bias_margin": 9},
        r"Mellin at $2\pi/h$",
        shape,
    )


def _even_scales() -> Sweep:
    """The density's poles at ``a w = i/2`` cost ``exp(-pi / (w step))``, averaged over the wavelet's band."""

    def shape(x: float) -> float:
        return _band_mean(lambda w: math.exp(-w * w / 2 - math.pi * x / w))

    return Sweep(
        "even scales",
        "gaussian",
        "disk",
        "gaussian",
        _EVEN,
        range(2, 17, 2),
        lambda x: {"scale_base": _HUGE, "scale_step": 1 / (_HUGE * x), "scale_max": 20, "bias_step": 0.55},
        r"mean of $e^{-\pi/(\omega h)}$",
        shape,
    )


def _largest_scale(order: int) -> Sweep:
    """The scales past ``A`` hold the part of ``((sigma,rho))`` near ``w = 0``, where its integrand is ``w^(n - 2)``."""
    fine = _FINE["disk"]
    nodes = [fine.scale_base * math.sinh((j + 0.5) * fine.scale_step) for j in range(30, 56, 4)]
    return Sweep(
        "largest scale",
        f"tanh, $n={order}$",
        "disk",
        "tanh",
        GaussianDerivative(order, math.sqrt(order) / 2),
        nodes,
        lambda a: {"scale_max": a, "boundary": 64, "bias_step": 0.2},
        f"$A^{{-{order - 1}}}$",
        lambda a: a ** (1 - order),
    )


def _tanh_bias_step() -> Sweep:
    """The trapezoid rule on a function with poles at ``+-i pi/2``."""
    return Sweep(
        "bias step",
        "tanh",
        "disk",
        "tanh",
        _ODD,
        [1, 1.5, 2, 2.5, 3, 3.5],
        lambda x: {"bias_step": 1 / x},
        r"$e^{-\pi^2/h}$",
        lambda x: math.exp(-(math.pi**2) * x),
    )


def _gaussian_bias_step() -> Sweep:
    """The trapezoid rule adds ``((sigma,rho))`` with ``sigma#`` shifted by ``2 pi / step``."""

    def shape(x: float) -> float:
        return _band_mean(lambda w: math.exp(-((2 * math.pi * x - w) ** 2) / 2))

    return Sweep(
        "bias step",
        "gaussian",
        "disk",
        "gaussian",
        _EVEN,
        [0.8, 1, 1.15, 1.3, 1.45, 1.6],
        lambda x: {"bias_step": 1 / x},
        r"mean of $\sigma^\sharp(2\pi/h - \omega)$",
        shape,
    )


def _bias_margin() -> Sweep:
    """Past the margin, tanh is taken for a constant."""
    return Sweep(
        "bias margin",
        "tanh",
        "disk",
        "tanh",
        _ODD,
        range(2, 11),
        lambda x: {"bias_margin": x},
        "$e^{-2L}$",
        lambda x: math.exp(-2 * x),
        bound=True,
    )


def _knots(activation: str, order: int) -> Sweep:
    """The trapezoid rule on a function whose derivative of one order less jumps."""
    return Sweep(
        "knots",
        activation,
        "disk",
        activation,
        GaussianDerivative(18 + order, 2.2),
        [8 * 2**j for j in range(8)],
        lambda x: {"knot_step": 1 / x, "boundary": 48},
        "$h^2$" if order == 2 else "$h$",
        lambda x: x**-order,
    )


SWEEPS = [
    _boundary("disk", "disk", range(8, 65, 8), SETTINGS["disk"].radius, r"$\tanh(R/2)^N$"),
    _boundary("SPD(2)", "spd", range(8, 29, 4), SETTINGS["spd"].radius / math.sqrt(2), r"$\tanh(R/\sqrt{8})^N$"),
    _directions(),
    _geometric_scales(),
    _even_scales(),
    *map(_largest_scale, (3, 5)),
    _tanh_bias_step(),
    _gaussian_bias_step(),
    _bias_margin(),
    _knots("step", 1),
    _knots("relu", 2),
]
_AXES = {
    "boundary": ("boundary points $N$", "linear"),
    "directions": ("directions $N$ of $a$", "linear"),
    "geometric scales": (r"$1/h$, for the step $h$ in $\log a$", "linear"),
    "even scales": ("$1/h$, for the step $h$ in $a$", "linear"),
    "largest scale": ("largest scale $A$", "log"),
    "bias step": ("$1/h$, for the step $h$ in $b$", "linear"),
    "bias margin": ("margin $L$ in $b$", "linear"),
    "knots": ("$1/h$, for the step $h$ in $b/a$", "log"),
}


def measure(device: str, report: Report) -> list[Row]:
    return [row for sweep in tracked(SWEEPS, report, "axes") for row in run(sweep, device)]


def run(sweep: Sweep, device: str) -> list[Row]:
    space, radius, _ = SETTINGS[sweep.space]
    f = targets.heat_kernel(space, _TIME, _PEAKS[sweep.space])

    def error(x: float) -> float:
        grid = dataclasses.replace(_FINE[sweep.space], radius=radius, **sweep.fields(x))  # type: ignore[arg-type]
        tol = _TOLERANCES[sweep.space]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            result = reconstruct(
                space, f, grid=grid, tol=tol, activation=sweep.activation, rho=sweep.rho, device=device
            )
        return result.error

    errors = [error(x) for x in sweep.values]
    anchor = 0 if sweep.bound else -1
    level = errors[anchor] / sweep.shape(sweep.values[anchor])
    kind = "bound" if sweep.bound else "rate"
    return [
        {
            "axis": sweep.axis,
            "series": sweep.series,
            "x": x,
            "error": error,
            "predicted": level * sweep.shape(x),
            "law": sweep.formula,
            "kind": kind,
        }
        for x, error in zip(sweep.values, errors, strict=True)
    ]


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(2, 4, 3.1, 3.1)
    for ax, letter, (axis, own) in zip(axes, "abcdefgh", groups(rows, "axis").items(), strict=True):
        for index, (name, points) in enumerate(groups(own, "series").items()):
            curve(ax, points, "x", "error", index, name)
            ax.lines[-1].set(linestyle="none", markersize=5.5)
            formula = points[0]["law"]
            law(ax, points, "x", index, f"{formula} or faster" if points[0]["kind"] == "bound" else formula)
        label, scale = _AXES[axis]
        finish(ax, letter, axis, xlabel=label, xscale=scale, ylabel="largest error" if letter in "ae" else "")
        if scale == "log":
            ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if axis == "largest scale" else (1,)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(ticker.NullFormatter())
        # The curves fall to the right, and leave room for the legend above them.
        low, high = ax.get_ylim()
        ax.set_ylim(low, high * (high / low) ** (0.33 if index else 0.1))
        ax.legend(fontsize="small", loc="upper right", frameon=False)
    return figure
