"""Imports run one way between the three packages, downwards inside each, and never in a circle."""

import ast
import graphlib
import re
import sys

import pytest

from tests.clients import ROOT

FOLDERS = {
    "pca_core": ROOT / "pca_core",
    "pca_schemas": ROOT / "schemas" / "pca_schemas",
    "pca_server": ROOT / "server" / "pca_server",
}
# Lowest first.
LAYERS = {
    "pca_core": "lazy names phrases errors arrays tolerances options findings inputs runtime solvers steps "
    "decomposition covariance projection decomposing new_rows model interpretation clustering inference fitting",
    "pca_server": "limits supervision files tables wording store workspace outputs analysis reports plots tools "
    "protocol cli __main__",
}


def nodes(path):
    return ast.walk(ast.parse(path.read_text("utf-8")))


def imports(path):
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_graph():
    """Each module of the project, with those that it imports anywhere, in functions and for types too."""
    paths = {
        ".".join((package, *path.relative_to(folder).with_suffix("").parts)): path
        for package, folder in FOLDERS.items()
        for path in folder.rglob("*.py")
        if path.name != "__init__.py"
    }
    return {
        module: {found for name in imports(path) for found in (name, name.rpartition(".")[0]) if found in paths}
        for module, path in paths.items()
    }


@pytest.mark.parametrize(
    ("package", "allowed"),
    [("pca_core", {"pca_core", "numpy", "scipy", "threadpoolctl"}), ("pca_schemas", {"pca_schemas", "pydantic"})],
)
def test_the_inner_packages_stand_alone(package, allowed):
    used = {name.split(".")[0] for path in FOLDERS[package].rglob("*.py") for name in imports(path)}
    assert used - sys.stdlib_module_names == allowed
    assert not used & {"pathlib", "io", "pickle"}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_downwards(package):
    def layer(module):
        return LAYERS[package].split().index(module.split(".")[1])

    own = {module: used for module, used in module_graph().items() if module.startswith(package)}
    upwards = [(a, b) for a, used in own.items() for b in used if b in own and layer(b) > layer(a)]
    assert (len(own) > 40, upwards) == (True, [])


def test_no_module_imports_itself_through_others():
    graph = module_graph()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_the_core_knows_no_tool_and_no_command_line_flag():
    texts = [
        node.value
        for path in FOLDERS["pca_core"].rglob("*.py")
        for node in nodes(path)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert [text for text in texts if re.search(r"--[a-z]|pca_(?!core)[a-z]+", text)] == []
