"""Imports point only downwards."""

import ast
from pathlib import Path

import pytest

import skcluster

PACKAGE = Path(skcluster.__file__).parent
LAYERS = [
    {"_runtime"},
    {"_table"},
    {"_state"},
    {"distance", "_neighbors"},
    {"_core"},
    {
        "centroid",
        "medoid",
        "hierarchy",
        "density",
        "mixture",
        "ordered",
        "forest",
        "preprocessing",
        "metrics",
    },
    {"selection"},
    {"__init__"},
    {"plot"},  # above the package itself, which must import without matplotlib
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = (prefix + alias.name).partition(".")
                if package == "skcluster":
                    yield rest.partition(".")[0]


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.stem)
def test_no_import_points_upwards(path):
    own = HEIGHT[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    assert [part for part in imported_parts(path) if HEIGHT[part] > own] == []
