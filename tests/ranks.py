"""What each of two processes does in ``test_processes``: ``python -m tests.ranks RANK FOLDER``."""

import os
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

import geomnn as gm

DISK, SPD = gm.PoincareBall(2), gm.SPD(2)
BUMP = gm.targets.bump(DISK, 3, [0.3, 0.1])
# Without harmonics each boundary point calls f anew, so the ranks have calls to divide.
PLAIN_DISK = gm.PoincareBall(2)
PLAIN_DISK.harmonics = None
PROBLEMS = {
    "disk": (DISK, BUMP.f, {"tol": 1e-10}),
    "spd": (SPD, gm.targets.wishart(SPD, 2, [[1.5, 0.4], [0.4, 0.8]]), {"tol": 1e-4, "activation": "relu"}),
    "complex skeleton": (PLAIN_DISK, lambda x: (1 + 2j) * BUMP.f(x), {"tol": 1e-3, "grid": gm.Grid(boundary=1001)}),
    "idle rank": (DISK, BUMP.f, {"tol": 100.0, "grid": gm.Grid(boundary=1)}),
}
DIFFERENCES = {
    "radius": {"radius": 1.1},
    "tol": {"tol": 2e-3},
    "activation": {"activation": "sigmoid"},
    "f": {"f": -BUMP},
    "the transform of f": {"f": gm.Target(BUMP.f, (-BUMP).transform)},
}


def solve(name, group=None):
    """The result, and the points at which this process called a black box."""
    space, f, options = PROBLEMS[name]
    calls = []
    counted = f if isinstance(f, gm.Target) else lambda x: calls.append(len(x)) or f(x)
    result = gm.reconstruct(space, counted, group=group, **options)
    widths = [step.width for step in result.history]
    return {"neurons": result.network.neurons(), "error": result.error, "widths": widths, "calls": sum(calls)}


def outcome(**changes):
    try:
        gm.reconstruct(**{"space": DISK, "f": BUMP, "tol": 1e-3, "group": distributed.group.WORLD, **changes})
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "returned"


def failing(after, fail):
    """A black box that fails once it has been called at so many points."""
    calls = []

    def f(x):
        calls.append(len(x))
        return fail() if sum(calls) > after else BUMP.f(x)

    return f


def main(rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=timedelta(minutes=10))
    found = {"alone": outcome(group=None) if rank == 0 else None}
    for name, changes in DIFFERENCES.items():
        found["different", name] = outcome(**changes if rank else {})
    found["bad argument"] = outcome(radius=-1 if rank else 1)
    found |= {name: solve(name, distributed.group.WORLD) for name in PROBLEMS}
    calls = found["disk"]["calls"]
    for share in (0, 0.5, 0.99):
        found["raises", share] = outcome(f=failing(share * calls, lambda: 1 / 0) if rank else BUMP.f, tol=1e-10)

    def die():
        torch.save(found, folder / "1.pt")
        os._exit(9)

    found["killed"] = outcome(f=failing(calls / 2, die) if rank else BUMP.f, tol=1e-10)
    torch.save(found, folder / "0.pt")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
