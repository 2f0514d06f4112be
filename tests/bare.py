"""``python -m tests.bare COMMAND ...`` runs a command with only the libraries that docs/gpu.md asks for.

Its ``python`` and ``python3`` are those of a temporary environment, which links to those libraries and to what they
require. So the others are hidden from every process that the command starts, and geomnn is not installed.
"""

import contextlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

GIVEN = ("click", "hypothesis", "matplotlib", "mpmath", "numpy", "pytest", "pytest-xdist", "rich", "safetensors")
GIVEN += ("scikit-learn", "scipy", "sympy", "torch")


def _with_requirements(names):
    found, waiting = {}, list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            with contextlib.suppress(metadata.PackageNotFoundError):
                found[name] = metadata.distribution(name)
                needs = map(Requirement, found[name].requires or ())
                waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found.values()


def _link_libraries(site):
    for library in _with_requirements(GIVEN):
        for name in {line.partition(",")[0].partition("/")[0] for line in library.read_text("RECORD").splitlines()}:
            if name != "__pycache__" and not os.path.lexists(site / name):
                (site / name).symlink_to(library.locate_file(name))


def run(command, **options):
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, symlinks=True)
        paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
        _link_libraries(Path(paths["purelib"]))
        environment = os.environ | {"PATH": os.pathsep.join([paths["scripts"], os.environ["PATH"]])}
        return subprocess.run(command, env=environment, **options)


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]).returncode)
