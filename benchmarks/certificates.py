"""``certify`` on networks from ``approximate`` and ``reconstruct``, against the error that their search found."""

import time
from collections.abc import Iterator

import sympy
import torch

import geomnn as gm
from geomnn.exact import symbolic

HEADER = ("Certify", "activation", "method", "neurons", "error found", "proved bound", "ratio", "processor seconds")


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    p, q, r = sympy.symbols("p q r")
    disk, wave = gm.PoincareBall(2), sympy.sin(3 * p) * sympy.exp(q)
    distance = symbolic.PoincareBall(2).dist([0.3, 0.1], [p, q])
    smooth = "disk, sin(3p) exp(q)", disk, wave, 1.5, [0, 1]
    cone = "disk, d", disk, distance, 1.5, [0, 1]
    bump = "disk, exp(-d²) (1 + q)", disk, sympy.exp(-(distance**2)) * (1 + q), 1.5, [0, 1]
    in_space = "H³, sin(3p) exp(q) cos(r)", gm.PoincareBall(3), wave * sympy.cos(r), 1.0, [0, 1, 2]
    on_spd = "SPD(2), x₁₂ exp(1 - tr(x)/2)", gm.SPD(2), q * sympy.exp(1 - (p + r) / 2), 1.0, [0, 1, 3]
    for (name, space, expression, radius, entries), build, activation, options in (
        (smooth, gm.approximate, "tanh", {"tol": 1e-6}),
        (smooth, gm.approximate, "tanh", {"width": 300, "method": "random"}),
        (smooth, gm.approximate, "relu", {"width": 100}),
        (cone, gm.approximate, "tanh", {"tol": 1e-2}),
        (bump, gm.reconstruct, "tanh", {"tol": 1e-6}),
        (in_space, gm.approximate, "tanh", {"tol": 1e-3}),
        (on_spd, gm.approximate, "tanh", {"tol": 1e-3}),
        (on_spd, gm.approximate, "tanh", {"tol": 1e-3, "method": "random"}),
    ):
        target = sympy.Lambda((p, q, r)[: space.dim], expression)
        numeric = sympy.lambdify(target.variables, expression)
        f = gm.from_numpy(lambda x, g=numeric, entries=entries: g(*x.reshape(len(x), -1)[:, entries].T))
        result = build(space, f, radius=radius, activation=activation, device=device, **options)
        started = time.process_time()
        upper = gm.certify(result.network, target, radius=radius).upper
        seconds = time.process_time() - started
        method = result.method if build is gm.approximate else "reconstruct"
        figures = f"{result.error:.2e}", f"{upper:.2e}", f"{upper / result.error:.2f}", f"{seconds:.0f}"
        yield name, activation, method, f"{result.network.width:,}", *figures
