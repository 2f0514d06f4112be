"""Each library's manifolds behind one interface: ``dist(x, y)``, ``exp(x, v)``, ``log(x, y)``, and so on.

The peers run with their default settings. They come with the ``peers`` extra; one that is not installed is left out.
"""

import importlib.util
import os
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

import geomnn as gm

Operations = dict[str, Callable[..., Tensor]]
Library = Callable[[str, int, Tensor | float | None], Operations]
"""From a kind of manifold, the size of a point's first axis and the signed curvature, to what the library supports."""


def _on_pairs(operations: Operations) -> Operations:
    """Maps of complex matrices, as maps of their views as pairs of reals."""

    def viewed(function: Callable[..., Tensor], *pairs: Tensor) -> Tensor:
        result = function(*map(torch.view_as_complex, pairs))
        return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result

    return {name: partial(viewed, function) for name, function in operations.items()}


def _geomnn(kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    manifold = {
        "poincare": lambda: gm.PoincareBall(size, curvature),
        "hyperboloid": lambda: gm.Hyperboloid(size - 1, curvature),
        "sphere": lambda: gm.Sphere(size - 1, curvature),
        "spd_affine": lambda: gm.SPD(size),
        "spd_logeuclid": lambda: gm.SPDLogEuclidean(size),
        "hpd": lambda: gm.HPD(size),
        "siegel": lambda: gm.Siegel(size),
    }[kind]()
    operations = {name: getattr(manifold, name) for name in ("dist", "sqdist", "exp", "log", "cdist")}
    return {**operations, "logm": gm.manifolds.logm}


def _geoopt(kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    import geoopt

    if kind == "poincare":
        maps, k = geoopt.manifolds.stereographic.math, torch.as_tensor(curvature, dtype=torch.float64)
        return {
            "dist": lambda x, y: maps.dist(x, y, k=k.to(x)),
            "exp": lambda x, v: maps.project(maps.expmap(x, v, k=k.to(x)), k=k.to(x)),
            "log": lambda x, y: maps.logmap(x, y, k=k.to(x)),
        }
    if kind == "hpd":
        return {}
    if kind == "siegel":
        # It has no exponential map. Its optimisers take the retraction x + v, moved back into the space.
        return _on_pairs({"dist": geoopt.UpperHalf().dist, "exp": geoopt.UpperHalf().retr})
    if kind == "spd_logeuclid":
        # Its exp and log are the affine-invariant ones.
        return {"dist": geoopt.SymmetricPositiveDefinite("LEM").dist, "logm": geoopt.linalg.sym_logm}
    manifold = {
        "hyperboloid": lambda: geoopt.Lorentz(-1 / curvature),
        "sphere": geoopt.Sphere,
        "spd_affine": geoopt.SymmetricPositiveDefinite,
    }[kind]()
    return {"dist": manifold.dist, "sqdist": manifold.dist2, "exp": manifold.expmap, "log": manifold.logmap}


def _geomstats(kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    os.environ["GEOMSTATS_BACKEND"] = "pytorch"
    # It imports a name that NumPy has dropped, and changes torch's default dtype.
    np.trapz, dtype = np.trapezoid, torch.get_default_dtype()
    from geomstats.geometry import hyperboloid, hypersphere, poincare_ball, spd_matrices

    torch.set_default_dtype(dtype)
    if kind in ("hpd", "siegel") or (curvature is not None and abs(curvature) != 1):
        return {}
    space = {
        "poincare": lambda: poincare_ball.PoincareBall(size),
        "hyperboloid": lambda: hyperboloid.Hyperboloid(size - 1),
        "sphere": lambda: hypersphere.Hypersphere(size - 1),
    }.get(kind, lambda: spd_matrices.SPDMatrices(size))()
    if kind == "spd_logeuclid":
        space.equip_with_metric(spd_matrices.SPDLogEuclideanMetric)
    return {
        "dist": space.metric.dist,
        "sqdist": space.metric.squared_dist,
        "exp": lambda x, v: space.metric.exp(v, x),
        "log": lambda x, y: space.metric.log(y, x),
        "logm": spd_matrices.logmh,
    }


def _hypll(kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    from hypll.manifolds.poincare_ball.math import diffgeom

    if kind != "poincare":
        return {}
    c = -torch.as_tensor(curvature, dtype=torch.float64)
    return {
        "dist": lambda x, y: diffgeom.dist(x, y, c.to(x)),
        "exp": lambda x, v: diffgeom.expmap(x, v, c.to(x)),
        "log": lambda x, y: diffgeom.logmap(x, y, c.to(x)),
        "cdist": lambda x, y: diffgeom.cdist(x[None], y[None], c.to(x))[0],
    }


def _pyriemann(kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    from pyriemann.geometry import base, distance, tangentspace

    if kind == "hpd":
        return _on_pairs(_pyriemann("spd_affine", size, curvature))
    if not kind.startswith("spd"):
        return {}
    metric, options = ("riemann", ({"Cm12": True}, {"C12": True})) if kind == "spd_affine" else ("logeuclid", ({}, {}))
    dist = getattr(distance, f"distance_{metric}")
    return {
        "dist": dist,
        "sqdist": lambda x, y: dist(x, y, squared=True),
        "exp": lambda x, v: getattr(tangentspace, f"exp_map_{metric}")(v, x, **options[0]),
        "log": lambda x, y: getattr(tangentspace, f"log_map_{metric}")(y, x, **options[1]),
        "logm": base.logm,
    }


_ALL = {"geomnn": _geomnn, "geoopt": _geoopt, "geomstats": _geomstats, "hypll": _hypll, "pyriemann": _pyriemann}
LIBRARIES: dict[str, Library] = {name: library for name, library in _ALL.items() if importlib.util.find_spec(name)}


def operations(library: str, kind: str, size: int, curvature: Tensor | float | None) -> Operations:
    """A library that lacks the squared or the pairwise distance gets them from ``dist``, as its users would."""
    own = LIBRARIES[library](kind, size, curvature)
    if not own:
        return own
    dist = own["dist"]
    return {"sqdist": lambda x, y: dist(x, y) ** 2, "cdist": lambda x, y: dist(x[:, None], y[None]), **own}
