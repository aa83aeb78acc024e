from sphinx_gallery.sorting import ExplicitOrder

import skcluster

project = "skcluster"
release = skcluster.__version__
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_title = f"skcluster {release}"
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_show_copyright = False
smartquotes = False  # they would curl the quotes of default="auto"
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
BOILERPLATE = [
    "get_metadata_routing",
    "set_fit_request",
    "set_score_request",
    "set_output",
    "set_transform_request",
]
# What the methods ask of a Distance or a Source, and the author of a metric need not know.
FOR_THE_METHODS = [
    "as_points",
    "blocks",
    "contents",
    "encoded",
    "finish",
    "fit_partitions",
    "fit_source",
    "frozen",
    "graph",
    "has_missing",
    "in_float64",
    "is_single_precision",
    "is_sparse",
    "is_stored",
    "is_symmetric",
    "is_tiled",
    "keeps_columns",
    "limit_for",
    "map_strips",
    "may_have_coordinates",
    "number_rows",
    "on_columns",
    "right_by_column",
    "row_key",
    "rule",
    "stored",
    "towards",
    "upper_bound",
    "with_rows",
]
autodoc_default_options = {
    "members": True,
    # scikit-learn's own docstrings link to labels in its manual.
    "inherited-members": "BaseEstimator, ClassifierMixin",
    "exclude-members": ", ".join(BOILERPLATE + FOR_THE_METHODS),
}
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "generated/gallery",
    "filename_pattern": r"\.py$",  # run them all: this is their test
    "abort_on_example_error": True,
    "within_subsection_order": ExplicitOrder(["quickstart.py", "auto_cluster.py", "*"]),
    "capture_repr": ("_repr_html_",),  # not the plain one, which would print each Axes
    "image_srcset": ["2x"],
    "min_reported_time": float("inf"),
    "write_computation_times": False,
    "download_all_examples": False,
}
