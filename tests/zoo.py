"""One of every kind of manifold, each with its twin in ``geomnn.exact``, and hard inputs for them."""

import math

import mpmath
import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact

ZOO = [
    gm.Euclidean(3),
    gm.Sphere(1),
    gm.Sphere(5, 0.3),
    gm.PoincareBall(2),
    gm.PoincareBall(6, -1.7),
    gm.PoincareBall(3, -1e-6),
    gm.Hyperboloid(1, -9),
    gm.Hyperboloid(5, -0.6),
    gm.ComplexBall(1),
    gm.ComplexBall(3),
    gm.SPD(1),
    gm.SPD(2),
    gm.SPD(3),
    gm.SPD(4),
    gm.HPD(1),
    gm.HPD(3),
    gm.HPD(4),
    gm.Siegel(1),
    gm.Siegel(2),
    gm.Siegel(4),
    gm.SPDLogEuclidean(2),
    gm.SPDLogEuclidean(4),
    gm.Product(gm.PoincareBall(2, -0.5), gm.Euclidean(1)),
    gm.Product(gm.Hyperboloid(2, -2), gm.SPD(2), gm.Sphere(2), gm.Product(gm.Euclidean(1), gm.PoincareBall(2))),
]
MATRICES = (gm.SPD, gm.SPDLogEuclidean, gm.HPD, gm.Siegel)


def label(manifold):
    return type(manifold).__name__ if isinstance(manifold, gm.Product) else repr(manifold)


every_manifold = pytest.mark.parametrize("manifold", ZOO, ids=label)


def maps_with_arguments(manifold):
    """Each public method that takes points or vectors, with valid float64 arguments for it by name."""
    generator = torch.Generator().manual_seed(0)
    x, y, z = manifold.sample(9, radius=0.5, generator=generator).chunk(3)
    u, v = manifold.log(x, y).detach(), manifold.log(x, z).detach()
    maps = {
        "exp": {"x": x, "v": v},
        "inner": {"x": x, "u": u, "v": v},
        "project_tangent": {"x": x, "v": normal(generator, *x.shape)},
        "riemannian_gradient": {"x": x, "g": normal(generator, *x.shape)},
        "normal_point": {"center": x, "coordinates": normal(generator, 3, manifold.dim)},
        "mean": {"x": x, "weights": torch.tensor([1.0, 2.0, 4.0], dtype=torch.float64)},
        **{name: {"x": x, "y": y} for name in ("log", "dist", "sqdist", "cdist", "mobius_add")},
        **{name: {"x": x} for name in ("check_point", "to_ball", "to_hyperboloid", "split")},
        "congruence": {"g": normal(generator, *x.shape), "x": x},
    }
    if type(manifold).transport is not gm.Manifold.transport:
        maps["transport"] = {"x": x, "y": y, "v": v}
    if isinstance(manifold, gm.Product):
        maps["join"] = {f"part {index}": part for index, part in enumerate(manifold.split(x))}
    if isinstance(manifold, gm.SymmetricSpace):
        boundary, lam = manifold.boundary.sample(1, generator=generator)[0], normal(generator, manifold.rank)
        maps["composite_distance"] = {"x": x, "u": boundary}
        maps["check_boundary"] = {"u": boundary}
        maps["plancherel"] = maps["laplace_eigenvalue"] = {"lam": lam}
        maps["amplitude"] = {"height": lam}
        maps["translate"] = {"center": y[0], "x": x}
        maps["translate_boundary"] = {"center": y[0], "u": boundary}
        maps["radial_coordinates"] = {"x": x}
        if not (isinstance(manifold, gm.Siegel) and manifold.n > 3):  # too large a boundary to integrate over
            maps["spherical_function"] = {"lam": lam, "x": manifold.origin().detach()}
    return {name: arguments for name, arguments in maps.items() if hasattr(manifold, name)}


def twin(manifold, curvature=None, digits=50):
    if isinstance(manifold, gm.Product):
        return exact.Product(*(twin(factor, digits=digits) for factor in manifold.factors))
    kind = getattr(exact, type(manifold).__name__)
    if hasattr(manifold, "curvature"):
        return kind(manifold.dim, manifold.curvature if curvature is None else curvature, digits=digits)
    return kind(getattr(manifold, "n", manifold.dim), digits=digits)


def precise(tensor):
    return np.frompyfunc(mpmath.mpf, 1, 1)(np.array(tensor.tolist(), dtype=object))


def rounded(values):
    return torch.tensor(np.array(values, dtype=float))


def normal(generator, *shape):
    return torch.randn(shape, dtype=torch.float64, generator=generator)


def uniform(generator, low, high):
    return low + (high - low) * float(torch.rand((), generator=generator))


def at(manifold, center, distance, generator):
    """About one centre or about each of a batch."""
    direction = normal(generator, *center.shape[: -len(manifold.point_shape)], manifold.dim)
    return manifold.normal_point(center, distance * direction / direction.norm(dim=-1, keepdim=True))


def tangent(manifold, x, generator, length=1.0):
    """Of that length, in a direction that is uniform for the metric."""
    v = manifold.log(x, at(manifold, x, 0.5, generator))
    return v * (length / manifold.inner(x, v, v).sqrt())[(..., *[None] * len(manifold.point_shape))]


def entrywise(manifold, matrix):
    """A real matrix, shaped to multiply the entries of a point."""
    return matrix[..., None] if len(manifold.point_shape) == 3 else matrix


def hard_pair(manifold, dtype, generator):
    """Two points that may be far out, very close, nearly antipodal, ill-conditioned, tiny or of mixed units."""
    if isinstance(manifold, gm.Product):
        parts = [hard_pair(factor, dtype, generator) for factor in manifold.factors]
        return tuple(manifold.join(*points) for points in zip(*parts, strict=True))
    efolds = -math.log(torch.finfo(dtype).eps)
    unit = 0.5 if isinstance(manifold, gm.ComplexBall) else abs(getattr(manifold, "curvature", 1.0)) ** -0.5
    x = at(manifold, manifold.origin(), unit * efolds * uniform(generator, 0, 0.5) ** 1.3, generator)
    choice = uniform(generator, 0, 1)
    if choice < 0.4:
        y = at(manifold, x, unit * math.exp(-efolds * uniform(generator, 0, 0.5)), generator)
        y = -y if isinstance(manifold, gm.Sphere) and choice < 0.15 else y
    else:
        y = at(manifold, manifold.origin(), unit * efolds * uniform(generator, 0, 0.4), generator)
    if isinstance(manifold, MATRICES):
        spread = efolds / 8 * (uniform(generator, 0, 1) < 0.5)
        units = (spread * normal(generator, manifold.n).clamp(-2, 2) + uniform(generator, -efolds, efolds) / 2).exp()
        x, y = (entrywise(manifold, units.outer(units)) * point for point in (x, y))
    return x.to(dtype), y.to(dtype)


def excess(got, reference, inputs, generator, size=None):
    """The error as a multiple of ``16 eps (1 + condition)``, the allowance of the stored cases.

    The condition is the largest change of the exact result under four relative changes of the inputs' entries.
    Both are relative to the result's norm, or to ``size``. Each change costs a call of ``reference`` and can only raise
    the allowance, so no more are tried once the error is within it. A result below 1 is thus an upper bound.
    """
    rounding = 16 * torch.finfo(got.dtype).eps
    with mpmath.workdps(80):
        arguments = [precise(tensor) for tensor in inputs]
        expected = np.asarray(reference(*arguments))
        size = size or float(rounded(expected).norm())
        if size == 0:
            return float(got.norm()) / rounding
        error, allowance = float((got.cpu().double() - rounded(expected)).norm()) / size, max(rounding, 1e-13)
        for changes in [[1e-20 * normal(generator, *a.shape) for a in arguments] for _ in range(4)]:
            if error <= allowance:
                break
            nudged = [a * (1 + precise(change)) for a, change in zip(arguments, changes, strict=True)]
            condition = float(rounded((reference(*nudged) - expected) * 1e20).norm()) / size
            allowance = max(allowance, rounding * (1 + condition))
    return error / allowance
