"""Writes the list of tools, tools.md and the README's picture. Run: uv run python -m docs.generate"""

import json
import tempfile
from pathlib import Path

from pca_schemas.json_schema import output_schema, reference_schema
from pca_server.protocol.answers import tool_list
from pca_server.supervision import Call
from pca_server.tools.catalogue import TOOLS
from pca_server.tools.dispatch import run_tool
from pca_server.workspace import Workspace

DOCS = Path(__file__).resolve().parent
TOOL_LIST = DOCS.parent / "server" / "pca_server" / "protocol" / "tool_list.json"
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


def meaning_of(field):
    return field.get("description") or field.get("reference", "")


def rows(schema, prefix=""):
    """Fields of nested objects are listed under their parent's name."""
    for name, field in schema["properties"].items():
        inner = next((choice for choice in field.get("anyOf", []) if "properties" in choice), field.get("items", field))
        meaning = meaning_of(field).replace("|", "\\|")
        if "properties" in inner and not any(map(meaning_of, inner["properties"].values())):
            meaning += f" Holds {', '.join(f'`{child}`' for child in inner['properties'])}."
            inner = {}
        yield f"| `{prefix}{name}` | {type_name(field)} | {meaning.strip()} |"
        if "properties" in inner:
            yield from rows(inner, f"{prefix}{name}.")


def tool_reference():
    lines = [PREFACE]
    for tool in TOOLS.values():
        arguments = reference_schema(tool.arguments)
        required = ", ".join(f"`{name}`" for name in arguments.get("required", []))
        for name in tool.as_in_fit:
            field = arguments["properties"][name]
            field.pop("properties", None)
            field["description"] = "As in `pca_fit`."
        lines += [f"## `{tool.name}`\n", tool.description + (f" Requires {required}.\n" if required else "\n")]
        for title, schema in ("argument", arguments), ("result", tool.result and output_schema(tool.result)):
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
    TOOL_LIST.write_text(json.dumps(tool_list(), indent=1) + "\n")
    (DOCS / "tools.md").write_text(tool_reference(), "utf-8")
    draw_cities()
