"""Sphinx settings for the API reference: `sphinx-build -W -q docs/api build/api`."""

import mlcore

project = "mlcore and pipelines"
release = mlcore.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["templates"]
exclude_patterns = ["templates"]
default_role = "py:obj"  # `LMNN` is set as code, and links to its page
suppress_warnings = ["ref.ref"]  # inherited docstrings link to scikit-learn's user guide

autosummary_ignore_module_all = False
autosummary_imported_members = True
autodoc_typehints = "none"
autodoc_default_options = {
    # scikit-learn's metadata routing is documented by scikit-learn.
    "exclude-members": "set_fit_request, set_partial_fit_request, set_score_request",
}
numpydoc_show_class_members = False
# A documented parameter must be in the signature, and a section must be one that numpydoc knows.
numpydoc_validation_checks = {"GL06", "PR02"}

html_theme = "alabaster"
html_theme_options = {"page_width": "1200px", "sidebar_width": "260px"}
html_show_copyright = False
html_show_sourcelink = False
toc_object_entries = False
smartquotes = False  # quotes mark Python strings
