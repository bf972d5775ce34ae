"""Sphinx's settings for the site, which scripts/build-docs builds."""

from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

import erm_fast

project = "erm_fast"
release = erm_fast.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
html_theme = "furo"
# Code of 100 columns then fits without scrolling.
html_theme_options = {"light_css_variables": {"code-font-size": "73%"}}
html_title = f"{project} {release}"
html_show_copyright = False
html_show_sourcelink = False
# Quoted options are code, and must survive a copy and paste.
smartquotes = False

# Links to headings are spelt as on GitHub.
myst_heading_anchors = 4

# In a docstring, `name` is code, and a link if that name is public.
default_role = "py:obj"
# The size of a class, which would otherwise be read as a substitution.
rst_epilog = r".. |H| replace:: \|H\|"
autosummary_ignore_module_all = False
autodoc_typehints = "none"
# The class template lists them.
numpydoc_show_class_members = False
# Methods inherited from scikit-learn cite labels and terms of its own manual.
suppress_warnings = ["ref.ref", "ref.term"]
# The modules in erm_fast.__all__ are listed in api.rst.
autosummary_context = {"submodules": ["bounds", "losses"]}
# Some file systems cannot tell this name from `report`.
autosummary_filename_map = {"erm_fast.Report": "erm_fast.Report-class"}


def describe_loss(
    app: Sphinx, what: str, name: str, item: object, options: object, lines: list[str]
) -> None:
    """A built-in loss is an instance, so its own text is the string below its assignment."""
    if isinstance(item, erm_fast.losses.Loss):
        texts = ModuleAnalyzer.for_module("erm_fast._risk.losses").find_attr_docs()
        lines[:] = [line.replace("|", r"\|") for line in texts["", name.rpartition(".")[2]]]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", describe_loss)
