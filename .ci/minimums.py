"""Print each minimum version that pyproject.toml declares, as an exact pin for pip."""

import re
import tomllib
from pathlib import Path
from typing import Any

_MINIMUM = re.compile(r"([\w.-]+)>=([\d.]+)")
_BARE_NAME = re.compile(r"[\w.-]+(\[\w+\])?")


def pins(pyproject: dict[str, Any]) -> list[str]:
    """A dependency must read ``name>=version``. An extra or a build tool may also be a bare name, which has no pin."""
    project = pyproject["project"]
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    optional = [each for each in (*extras, *pyproject["build-system"]["requires"]) if not _BARE_NAME.fullmatch(each)]
    found = set()
    for requirement in (*project["dependencies"], *optional):
        if not (minimum := _MINIMUM.fullmatch(requirement)):
            raise ValueError(f"cannot tell the lowest version of {requirement!r}; write it as name>=version")
        found.add(f"{minimum[1]}=={minimum[2]}")
    return sorted(found)


if __name__ == "__main__":
    print(*pins(tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())), sep="\n")
