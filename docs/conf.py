"""Sphinx's settings for the site, which scripts/build-docs builds."""

import erm_fast

project = "erm_fast"
release = erm_fast.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_show_sourcelink = False

# Links to headings are spelt as on GitHub.
myst_heading_anchors = 4

# In a docstring, `name` is code, and a link if that name is public.
default_role = "py:obj"
autosummary_ignore_module_all = False
autodoc_typehints = "none"
# The class template lists them.
numpydoc_show_class_members = False
# Methods inherited from scikit-learn cite labels and terms of its own manual.
suppress_warnings = ["ref.ref", "ref.term"]
# The modules in erm_fast.__all__ are listed in api.rst.
autosummary_context = {"submodules": ["bounds", "losses"]}
