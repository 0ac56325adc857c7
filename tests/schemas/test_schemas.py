"""Schemas that every host accepts, and results that cannot break their promise."""

import json
import subprocess
import sys

import jsonschema
import pytest
from pydantic import ValidationError

from docs.generate import TOOL_LIST, meaning_of
from pca_schemas.fit import FitResult
from pca_schemas.json_schema import reference_schema
from pca_server.protocol.answers import tool_list
from pca_server.protocol.guidance import INSTRUCTIONS
from pca_server.protocol.tool_list import tool_definitions
from pca_server.tools.catalogue import TOOLS
from tests.tables import SMITH

each_tool = pytest.mark.parametrize("tool", tool_definitions(), ids=lambda tool: tool.name)


def nodes(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from nodes(child)


def test_the_list_that_hosts_get_is_current():
    assert json.loads(TOOL_LIST.read_text()) == tool_list(), "run: uv run python -m docs.generate"


def test_the_tools_are_listed_without_loading_the_mathematics():
    code = "import sys, pca_server.cli, pca_server.protocol.server as s; s.tool_definitions(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert ("mcp" in loaded, {"numpy", "polars"} & set(loaded)) == (True, set())


@each_tool
def test_every_argument_has_a_meaning(tool):
    for node in nodes(reference_schema(TOOLS[tool.name].arguments)):
        assert [name for name, field in node.get("properties", {}).items() if not meaning_of(field)] == []


@each_tool
def test_input_schemas_avoid_what_hosts_reject(tool):
    jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    for node in nodes(tool.input_schema):
        assert not {"$ref", "anyOf", "oneOf", "allOf"} & node.keys()
        assert isinstance(node["type"], str) or node is tool.input_schema["properties"]["data"]["items"]["items"]
        assert node["type"] != "array" or "items" in node
        assert node["type"] != "object" or node["additionalProperties"] is False
    assert len(json.dumps(tool.input_schema)) < 5000
    assert len(tool.description.encode()) < 2048


def test_a_host_that_validates_arguments_lets_a_missing_cell_through():
    fit = next(tool for tool in tool_definitions() if tool.name == "pca_fit")
    jsonschema.validate({"data": [[1, None], [2, 3]]}, fit.input_schema)


def test_the_whole_list_is_small_and_annotated():
    tools = {tool.name: tool for tool in tool_definitions()}
    assert sum(len(json.dumps(tool.input_schema)) + len(tool.description) for tool in tools.values()) < 20_000
    assert len(INSTRUCTIONS.encode()) < 2048
    assert tools["pca_models"].annotations.read_only_hint
    assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["pca_delete"]
    for name in "pca_fit", "pca_transform", "pca_diagnose":
        assert "total variance" in tools[name].output_schema["properties"]["explained_variance_ratio"]["description"]


@pytest.mark.parametrize(
    "lie",
    [
        {"explained_variance_ratio": [1], "cumulative_variance_ratio": [1], "unexplained_variance_ratio": 0},
        {"cumulative_variance_ratio": [1]},
        {"unexplained_variance_ratio": 0},
        {"scores": [[float("nan")]]},
    ],
)
def test_a_fraction_of_the_kept_variance_is_rejected(tools, lie):
    honest = tools.fit(data=SMITH.tolist(), n_components=1)
    FitResult.model_validate(honest)
    with pytest.raises(ValidationError):
        FitResult.model_validate({**honest, **lie})
