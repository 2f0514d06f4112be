"""``python -m tests.bare MODULE ...`` runs a module with all libraries hidden but those of docs/gpu.md."""

import contextlib
import runpy
import sys
from importlib import machinery, metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

GIVEN = ("hypothesis", "matplotlib", "mpmath", "numpy", "pytest", "scipy", "sympy", "torch")


def _with_requirements(names):
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            with contextlib.suppress(metadata.PackageNotFoundError):
                needs = map(Requirement, metadata.requires(name) or ())
                waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def hide_other_libraries():
    kept = {"geomnn", *_with_requirements(GIVEN)}
    owners = metadata.packages_distributions()
    hidden = {module for module in owners if kept.isdisjoint(map(canonicalize_name, owners[module]))}

    class Finder(machinery.PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            spec = super().find_spec(name, path, target)
            return None if spec and name in hidden and "site-packages" in str(spec) else spec

    sys.meta_path[sys.meta_path.index(machinery.PathFinder)] = Finder


if __name__ == "__main__":
    hide_other_libraries()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
