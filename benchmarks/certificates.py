"""``certify`` on networks from ``approximate``, against the error that its search found."""

import time
from collections.abc import Iterator

import sympy
import torch

import geomnn as gm

HEADER = ("certify, tanh", "method", "neurons", "error found", "proved bound", "ratio", "processor seconds")


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    p, q, r = sympy.symbols("p q r")
    wave = sympy.Lambda((p, q), sympy.sin(3 * p) * sympy.exp(q))
    shear = sympy.Lambda((p, q, r), q * sympy.exp(1 - (p + r) / 2))
    on_disk = "disk, sin(3p) exp(q)", gm.PoincareBall(2), wave, 1.5, [0, 1]
    on_spd = "SPD(2), x₁₂ exp(1 - tr(x)/2)", gm.SPD(2), shear, 1.0, [0, 1, 3]
    for (name, space, target, radius, entries), options in (
        (on_disk, {"tol": 1e-6}),
        (on_disk, {"width": 300, "method": "random"}),
        (on_spd, {"tol": 1e-3}),
        (on_spd, {"tol": 1e-3, "method": "random"}),
    ):
        numeric = sympy.lambdify(target.variables, target.expr)
        f = gm.from_numpy(lambda x, g=numeric, entries=entries: g(*x.reshape(len(x), -1)[:, entries].T))
        result = gm.approximate(space, f, radius=radius, device=device, **options)
        started = time.process_time()
        upper = gm.certify(result.network, target, radius=radius).upper
        figures = f"{result.error:.2e}", f"{upper:.2e}", f"{upper / result.error:.2f}"
        yield name, result.method, str(result.network.width), *figures, f"{time.process_time() - started:.0f}"
