"""Sphinx's settings. The source folder is the repository's root, so a relative link works here as it does on GitHub."""

import re
import tomllib
from pathlib import Path

from sphinx.application import Sphinx

from docs import public

ROOT = Path(__file__).parents[1]

project = "geomnn"
release = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "paper_checks.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "**/.*", "build", "docs/templates"]
templates_path = [str(ROOT / "docs" / "templates")]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 6
# The formulas and their widths have been checked in this version. Sphinx's default follows MathJax's latest.
mathjax_path = "https://cdn.jsdelivr.net/npm/mathjax@3.2.2/es5/tex-mml-chtml.js"
# The tests execute the notebooks; the site shows their stored outputs.
nb_execution_mode = "off"

autosummary_context = public.template_context()
# Where file names ignore case, this page would overwrite that of the function.
autosummary_filename_map = {"geomnn.Study": "geomnn.Study-class"}
autodoc_typehints = "none"
# Listed as arguments are, and with the trailing underscores of scikit-learn's names.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"geomnn {release}"
html_static_path = ["static"]
html_css_files = ["wide.css"]
html_show_copyright = False
html_copy_source = False
html_additional_pages = {"index": "redirect.html"}


def _raise_dots(app: Sphinx, what: str, name: str, item: object, options: object, lines: list[str]) -> None:
    """Show the product ``a . b`` with a raised dot, which autosummary does not take for the end of a sentence."""
    lines[:] = [re.sub(r" \.(?= |$)", " ·", line) for line in lines]


def _keep_numbers_together(app: Sphinx, page: str, source: list[str]) -> None:
    """Put no-break spaces in ``92.6 ± 0.9`` and ``13 → 14``, which a narrow column would split."""
    source[0] = re.sub(r"(?<=\d) ([±→]) (?=\d)", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _keep_numbers_together)
    app.connect("autodoc-process-docstring", _raise_dots)
