"""Each row of the tables in docs/migrating.md, evaluated in geomnn and in geoopt or pyriemann."""

import re
from pathlib import Path

import geoopt
import numpy as np
import pytest
import torch
from pyriemann.geometry import distance, geodesic, mean, tangentspace

import geomnn as gm

PAGE = (Path(__file__).parents[2] / "docs" / "migrating.md").read_text(encoding="utf-8")
SPACES, MAPS, BALL_MAPS, PYRIEMANN = (
    [tuple(re.findall(r"`(.*?)`", row)[:2]) for row in table.splitlines()]
    for table in re.findall(r"(?:^\| `.*\n)+", PAGE, re.MULTILINE)
)

# Neither is one, so that a curvature and its reciprocal differ.
NAMES = {"geoopt": geoopt, "gm": gm, "torch": torch, "n": 3, "c": 0.5, "k": 4.0}


def agree(theirs, ours):
    """The bound leaves room for geoopt's curvature, which it keeps in float32."""
    return np.shape(theirs) == ours.shape and np.allclose(theirs, ours, rtol=1e-6, atol=1e-6)


def geoopt_case(row):
    m, space = (eval(side, NAMES) for side in row)
    generator = torch.Generator().manual_seed(0)
    x, y, z = space.sample(12, radius=0.7, generator=generator).chunk(3)
    g = torch.randn(x.shape, dtype=x.dtype, generator=generator)
    vectors = {"u": space.log(x, y), "v": space.log(x, z), "g": g}
    return {"m": m, "space": space, "x": x, "y": y, "o": space.origin(), **vectors}


def row_holds(row, case):
    """Ours goes first, since geoopt may change an argument in place."""
    with torch.no_grad():
        ours = eval(row[1], case)
        return agree(eval(row[0], case), ours)


@pytest.mark.parametrize("row", SPACES, ids=lambda row: row[0])
def test_geoopt_has_the_same_space_and_maps(row):
    case = geoopt_case(row)
    m, space, x, y = (case[name] for name in ("m", "space", "x", "y"))
    if isinstance(space, gm.Siegel):
        assert agree(m.dist(torch.view_as_complex(x), torch.view_as_complex(y)), space.dist(x, y))
    elif isinstance(space, gm.SPDLogEuclidean):
        assert agree(m.dist(x, y), space.dist(x, y))
        assert agree(m.expmap(x, case["v"]), gm.SPD(3).exp(x, case["v"]))
    else:
        maps = MAPS + BALL_MAPS if isinstance(space, gm.PoincareBall) else MAPS
        differing = [row[0] for row in maps if not row_holds(row, case)]
        assert differing == (["m.transp(x, y, v)"] if "Sphere" in row[1] else [])


def test_the_two_curvatures_of_geoopt_are_not_interchangeable():
    case = geoopt_case(("geoopt.Lorentz(k)", "gm.Hyperboloid(n, curvature=-k)"))
    assert not row_holds(("m.dist(x, y)", "space.dist(x, y)"), case)


@pytest.mark.parametrize("row", PYRIEMANN, ids=lambda row: row[0])
def test_pyriemann_gives_the_same(row):
    generator = torch.Generator().manual_seed(0)
    spd, hpd = gm.SPD(3), gm.HPD(3)
    X = spd.sample(5, generator=generator).numpy()
    Y, Z = torch.view_as_complex(hpd.sample(2, generator=generator))
    case = NAMES | vars(distance) | vars(geodesic) | vars(mean) | vars(tangentspace)
    case |= {"spd": spd, "flat": gm.SPDLogEuclidean(3), "hpd": hpd, "w": np.arange(1.0, 6.0)}
    case |= {"X": X, "A": X[0], "B": X[1], "V": X[2] - X[3], "W": gm.manifolds.sqrtm(X[0]).inverse().numpy()}
    assert row_holds(row, case | {"Y": Y, "Z": Z})
