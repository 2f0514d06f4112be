"""Each library on the hard inputs of ``tests/cases/manifolds.json``, whose expected values have 160 digits."""

import json
import math
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .peers import LIBRARIES, operations

CASES = json.loads((Path(__file__).parent.parent / "tests" / "cases" / "manifolds.json").read_text(encoding="utf-8"))
KINDS = ("poincare", "hyperboloid", "sphere", "spd_affine", "spd_logeuclid")
HEADER = ("passed / supported", "ball", "hyperboloid", "sphere", "SPD", "log-Euclidean", "all", "NaN", "over 1% off")


def _gradient(function: Callable[[Tensor], Tensor], at: Tensor) -> Tensor:
    at = at.clone().requires_grad_()
    return torch.autograd.grad(function(at).sum(), at)[0]


def _meaningful_part(kind: str, x: Tensor, g: Tensor) -> Tensor:
    """Off the manifold each library extends a function in its own way. This part of a gradient does not show that."""
    x, g = x.double(), g.double()
    if kind == "sphere":
        return g - (g @ x) / (x @ x) * x
    if kind == "hyperboloid":
        return g[1:] + g[0] * x[1:] / x[0]
    return g if kind == "poincare" else (g + g.mT) / 2


def _answer(case: dict[str, Any], library: str, device: torch.device) -> Tensor:
    kind, dtype = case["manifold"], getattr(torch, case["dtype"])
    x, *rest = (torch.tensor(argument, dtype=dtype, device=device) for argument in case["args"])
    maps = operations(library, kind, len(x), case["curvature"])
    match case["op"]:
        case "grad_sqdist":
            return _meaningful_part(kind, x, _gradient(lambda x: maps["sqdist"](x, *rest), x))
        case "grad_trace_logm":
            return _meaningful_part(kind, x, _gradient(lambda x: maps["logm"](x) * rest[0], x))
        case "grad_exp":
            return _meaningful_part(kind, x, _gradient(lambda v: maps["exp"](x, v) * rest[1], rest[0]))
        case "grad_sqdist_curvature":
            curvature = x.new_tensor(case["curvature"])
            return _gradient(lambda k: operations(library, kind, len(x), k)["sqdist"](x, *rest), curvature)
    return maps[case["op"]](x, *rest)


def error(case: dict[str, Any], library: str, device: torch.device) -> float:
    """In the 2-norm, relative unless zero is expected. Raises KeyError if the library lacks the operation."""
    expected = torch.tensor(case["expected"], dtype=torch.float64)
    difference = _answer(case, library, device).detach().cpu().double().reshape(expected.shape) - expected
    return float(difference.norm()) / (float(expected.norm()) or 1.0)


def _outcomes(library: str, device: torch.device) -> Iterator[tuple[dict[str, Any], float]]:
    default = torch.get_default_dtype()
    for case in CASES:
        try:
            # A peer may make its constants in the default dtype.
            torch.set_default_dtype(getattr(torch, case["dtype"]))
            with warnings.catch_warnings(action="ignore"):
                yield case, error(case, library, device)
        except KeyError:
            continue
        except torch.linalg.LinAlgError:
            yield case, math.nan
        finally:
            torch.set_default_dtype(default)


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for library in LIBRARIES if device.type == "cpu" else ["geomnn"]:
        outcomes = list(_outcomes(library, device))
        groups = [[(case, off) for case, off in outcomes if case["manifold"] == kind] for kind in KINDS] + [outcomes]
        tallies = [f"{sum(off <= c['rtol'] for c, off in group)}/{len(group)}" if group else "" for group in groups]
        lost, wrong = (sum(test(off) for _, off in outcomes) for test in (math.isnan, lambda off: off > 0.01))
        yield library, *tallies, str(lost), str(wrong)
