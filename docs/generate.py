"""Writes tools.md from the tools' schemas, and the README's picture. Run: uv run python -m docs.generate"""

import tempfile
from pathlib import Path

from pca_server.protocol.server import tool_definitions
from pca_server.supervision import Call
from pca_server.tools.dispatch import run_tool
from pca_server.workspace import Workspace

DOCS = Path(__file__).resolve().parent
PREFACE = """\
# Tool reference

Generated from the schemas by `uv run python -m docs.generate`. Components are numbered from 1. Unknown arguments are
refused, and null means the default. [Results, warnings and errors](results.md) gives what all results share.
"""


def type_name(schema):
    if "enum" in schema:
        return " / ".join(f"`{choice}`" for choice in schema["enum"])
    if isinstance(schema.get("type"), list):
        return " or ".join(schema["type"])
    if "anyOf" in schema:
        return " or ".join(map(type_name, schema["anyOf"]))
    return f"[{type_name(schema['items'])}]" if schema["type"] == "array" else schema["type"]


def rows(schema, prefix=""):
    """Fields of nested objects are listed under their parent's name."""
    for name, field in schema["properties"].items():
        inner = next((choice for choice in field.get("anyOf", []) if "properties" in choice), field.get("items", field))
        meaning = field.get("description", "").replace("|", "\\|")
        if "properties" in inner and not any("description" in child for child in inner["properties"].values()):
            meaning += f" Holds {', '.join(f'`{child}`' for child in inner['properties'])}."
            inner = {}
        yield f"| `{prefix}{name}` | {type_name(field)} | {meaning.strip()} |"
        if "properties" in inner:
            yield from rows(inner, f"{prefix}{name}.")


def tool_reference():
    lines = [PREFACE]
    for tool in tool_definitions():
        required = ", ".join(f"`{name}`" for name in tool.input_schema.get("required", []))
        lines += [f"## `{tool.name}`\n", tool.description + (f" Requires {required}.\n" if required else "\n")]
        for title, schema in ("argument", tool.input_schema), ("result", tool.output_schema):
            lines += [f"| {title} | type | meaning |", "|---|---|---|", *rows(schema), ""] if schema else []
    return "\n".join(lines)


def draw_cities():
    with tempfile.TemporaryDirectory() as store:
        workspace = Workspace.open([DOCS.parent], Path(store), 2**30)
        fit = run_tool(
            "pca_fit", {"path": "examples/cities.csv", "scale": "standard"}, workspace, Call(workspace.budget)
        )
        plot = run_tool("pca_plot", {"model_id": fit.model_id, "kind": "biplot"}, workspace, Call(workspace.budget))
    (DOCS / "cities.png").write_bytes(plot.png)


if __name__ == "__main__":
    (DOCS / "tools.md").write_text(tool_reference(), "utf-8")
    draw_cities()
