import skcluster

project = "skcluster"
release = skcluster.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
exclude_patterns = ["_build"]
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator",
    "exclude-members": "get_metadata_routing, set_fit_request, set_output",
}
autodoc_typehints = "none"
numpydoc_show_class_members = False
