"""Help needs no numerical library, and offers what the library has."""

import subprocess
import sys

from geomnn import _catalogue, activations, approximation, data, studies
from geomnn.cli import _choices


def test_help_and_a_wrong_option_import_no_numerical_library(tmp_path):
    """The script has the name of the installed one, and then uses the library as a --target module may."""
    script = tmp_path / "geomnn"
    script.write_text("""
import sys
from click.testing import CliRunner
from geomnn.cli import main
for words in ([], *([name] for name in main.commands)):
    assert CliRunner().invoke(main, [*words, "--help"]).stdout.startswith("Usage:")
    assert CliRunner().invoke(main, [*words, "--abacus", "--json"]).exit_code == 2
CliRunner().invoke(main, ["--version"])
print(*sys.modules)
from geomnn import SPD, manifolds
assert SPD is manifolds.SPD
""")
    loaded = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "mpmath"} & set(loaded)


def test_help_of_the_module_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "geomnn", "train", "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in loaded
    assert "torch" not in loaded


def test_the_choices_are_the_librarys():
    settings = _catalogue.SETTINGS
    assert {name: value for name, value in vars(_choices).items() if name.isupper()} == {
        "ACTIVATIONS": activations.NAMES,
        "METHODS": tuple(approximation.METHODS),
        "STUDY_METHODS": studies.METHODS,
        "NORMS": studies.NORMS,
        "EDGE_LAYOUTS": data.EDGE_LAYOUTS,
        "LABEL_PLACES": data.LABEL_PLACES,
        "RADII": {name: setting.radius for name, setting in settings.items()},
        "CONE": _catalogue.CONE,
        "TARGETS": {name: tuple(setting.targets) for name, setting in settings.items()},
    }
