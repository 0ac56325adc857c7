"""Imports run one way between the three packages, and downwards inside the server."""

import ast
import sys

import pytest

from tests.clients import ROOT

SERVER_LAYERS = [
    "limits",
    "supervision",
    "files",
    "tables",
    "store",
    "workspace",
    "outputs",
    "analysis",
    "reports",
    "plots",
    "tools",
    "protocol",
    "cli",
    "__main__",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("package", "allowed"),
    [
        ("pca_core", {"pca_core", "numpy", "scipy", "threadpoolctl"}),
        ("schemas/pca_schemas", {"pca_schemas", "pydantic"}),
    ],
)
def test_the_inner_packages_stand_alone(package, allowed):
    used = {name.split(".")[0] for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    assert used - sys.stdlib_module_names == allowed
    assert not used & {"pathlib", "io", "pickle"}


def test_the_server_imports_only_downwards():
    server = ROOT / "server" / "pca_server"
    for path in set(server.rglob("*.py")) - {server / "__init__.py"}:
        own = SERVER_LAYERS.index(path.relative_to(server).parts[0].removesuffix(".py"))
        used = [name.split(".")[1] for name in imports(path) if name.startswith("pca_server.")]
        assert all(SERVER_LAYERS.index(layer) <= own for layer in used), path
