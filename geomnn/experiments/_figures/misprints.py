"""Two formulas of Sonoda et al. as printed in our copy, and corrected, on the same sequence of finer networks."""

import functools
from collections.abc import Callable

import torch
from matplotlib.figure import Figure
from torch import Tensor

from ..._catalogue import SETTINGS
from ..._numerics.ascent import uniform
from ..._util.progress import Report
from ...harmonic import scatter
from ...nn import QuadratureNetwork
from ...ridgelet import GaussianDerivative, Reconstruction, pairing, reconstruct
from ._panels import Row, curve, finish, groups, panels, tracked

_POINTS = 100
_DIGITS = {"disk": (1, 2, 4, 6, 8, 10, 12), "spd": (1, 2, 3, 4, 6, 8)}
_RHO = GaussianDerivative(18, 2.2)

Exponent = Callable[[Tensor], Tensor]


def _sum(network: QuadratureNetwork, x: Tensor, exponent: Exponent) -> Tensor:
    """``sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(exponent(<x,u_i>))``, neuron by neuron."""
    total = x.new_zeros(len(x))
    for index in range(len(network.u)):
        a, u, b, c = network.neurons(slice(index, index + 1))
        height = network.space.composite_distance(x, u[0])
        total += network.activation(height @ a.T - b) @ c * exponent(height).exp()
    return total


class _Networks:
    """Unnormalised networks ``S[R[f]]`` for falling tolerances, and points of the ball and its rim to judge them."""

    def __init__(self, name: str, rho: GaussianDerivative, device: str) -> None:
        self.space, radius, targets = SETTINGS[name]
        self.rho, generator = rho, torch.Generator().manual_seed(0)
        lengths = radius * (1.5 * uniform(_POINTS, generator)).clamp(max=1)
        self.x = scatter(self.space, self.space.origin(device=device), lengths, generator)
        self.values = targets["mix"](self.x)
        build = functools.partial(reconstruct, activation="gaussian", rho=rho, normalize=False, device=device)
        self.results: list[Reconstruction] = [
            build(self.space, targets["mix"], radius=radius, tol=10**-digits) for digits in _DIGITS[name]
        ]

    def rows(self, formula: str, form: str, *, power: int | None = None, exponent: Exponent | None = None) -> list[Row]:
        """The errors with this power of ``1/|w|`` in the scalar and this exponent of the weight; by default, ours."""
        scalar = pairing("gaussian", self.rho, power or self.space.rank)
        exponent = exponent or (lambda height: height @ self.space.varrho.to(height))
        return [
            {
                "formula": formula,
                "form": form,
                "width": self.rho.width,
                "neurons": result.network.width,
                "error": float((_sum(result.network, self.x, exponent) / scalar - self.values).abs().max()),
            }
            for result in self.results
        ]


def scalar_rows(device: str) -> list[Row]:
    """With one width of the wavelet, a wrong scalar could pass for a wrong constant."""
    sequences = [_Networks("disk", rho, device) for rho in (_RHO, GaussianDerivative(18, 3.1))]
    corrected = [row for each in sequences for row in each.rows("scalar", "corrected")]
    return corrected + [row for each in sequences for row in each.rows("scalar", "printed", power=each.space.dim)]


def varrho_rows(device: str) -> list[Row]:
    networks = _Networks("spd", _RHO, device)
    printed = networks.rows("varrho", "printed", exponent=lambda height: height @ height.new_tensor([-0.5, 0.25]))
    return networks.rows("varrho", "corrected") + printed


def measure(device: str, report: Report) -> list[Row]:
    return [row for rows in tracked([scalar_rows, varrho_rows], report, "misprints") for row in rows(device)]


_WORDS = {
    "scalar": ("The scalar product, on the disk", r"$|\omega|^{-\mathrm{rank}}$", r"$|\omega|^{-\mathrm{dim}}$"),
    "varrho": (r"The vector $\varrho$, on SPD(2)", "$(-1/2,\\ 1/2)$", "$(-1/2,\\ 1/4)$"),
}


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(1, 2, 3.7, 3.6)
    for ax, letter, (formula, own) in zip(axes, "ab", groups(rows, "formula").items(), strict=True):
        title, *symbols = _WORDS[formula]
        for index, (form, symbol) in enumerate(zip(("corrected", "printed"), symbols, strict=True)):
            widths = groups(groups(own, "form")[form], "width")
            for which, (width, points) in enumerate(widths.items()):
                label = f"{form}: {symbol}, $s={width}$" if len(widths) > 1 else f"{form}: {symbol}"
                curve(ax, points, "neurons", "error", index, label)
                ax.lines[-1].set(markerfacecolor="white" if which else None)
        finish(ax, letter, title, xscale="log", xlabel="neurons", ylabel="largest error" if letter == "a" else "")
        ax.set_ylim(1e-16, 100)
        ax.legend(fontsize="small", loc="lower left", frameon=False)
    return figure
