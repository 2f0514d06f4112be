"""The pins of ``.ci/oldest`` are the minimums that pyproject.toml declares."""

import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
pins = runpy.run_path(str(ROOT / ".ci" / "minimums.py"))["pins"]


def pyproject():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_every_declared_minimum_is_pinned():
    project, build = pyproject()["project"], pyproject()["build-system"]
    groups = [project["dependencies"], build["requires"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for group in groups for line in group]
    expected = {f"{each.name}=={bound.version}" for each in requirements for bound in each.specifier}
    assert set(pins(pyproject())) == expected


@pytest.mark.parametrize("requirement", ["pandas", "pandas~=2.0", "pandas>=2,<3"])
def test_a_dependency_without_a_plain_minimum_is_refused(requirement):
    edited = pyproject()
    edited["project"]["dependencies"].append(requirement)
    with pytest.raises(ValueError, match="lowest version of 'pandas"):
        pins(edited)
