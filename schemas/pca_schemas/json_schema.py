"""JSON Schemas that every host accepts: no references, and in arguments no unions either."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

_NULL = {"type": "null"}
# Some hosts drop defaults and bounds, so descriptions state them. Only the plain bounds stay.
_DROPPED = ("title", "default", "exclusiveMaximum", "exclusiveMinimum", "lt", "$defs")
_BOUNDS = {"ge": "minimum", "le": "maximum"}


def reference_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Of arguments. Null is still accepted as another way to leave one out, but is declared only in lists."""
    schema = model.model_json_schema()
    return _simplify(schema, schema.get("$defs", {}), keeps_null=False)


def input_schema(model: type[BaseModel], explained_elsewhere: Collection[str] = ()) -> dict[str, Any]:
    schema = _without("reference", reference_schema(model))
    for name in schema["properties"].keys() & explained_elsewhere:
        schema["properties"][name] = _without("description", schema["properties"][name])
    return schema


def _without(keyword: str, node: dict[str, Any]) -> dict[str, Any]:
    bare = {key: value for key, value in node.items() if key != keyword}
    if "properties" in bare:
        bare["properties"] = {name: _without(keyword, child) for name, child in bare["properties"].items()}
    return bare


def output_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(mode="serialization")
    return _simplify(schema, schema.get("$defs", {}), keeps_null=True)


def _simplify(node: dict[str, Any], definitions: dict[str, Any], keeps_null: bool) -> dict[str, Any]:
    node = dict(node)
    if _NULL in node.get("anyOf", []) and (not keeps_null or "default" in node):
        (only,) = (choice for choice in node.pop("anyOf") if choice != _NULL)
        node = {**only, **node}
    if "$ref" in node:
        target = definitions[node.pop("$ref").rsplit("/", 1)[1]]
        node = {**{key: value for key, value in target.items() if key != "description"}, **node}
    if "properties" in node:
        node["properties"] = {
            name: _simplify(child, definitions, keeps_null) for name, child in node["properties"].items()
        }
        if keeps_null:
            # Later releases may add fields.
            node.pop("additionalProperties", None)
    if not keeps_null and _NULL in node.get("items", {}).get("anyOf", []):
        # In a list null is a value, and a host that validates arguments must let it through.
        cell = _simplify(node["items"], definitions, keeps_null)
        node["items"] = {**cell, "type": [cell["type"], "null"]}
    for key in "items", "additionalProperties":
        if isinstance(node.get(key), dict):
            node[key] = _simplify(node[key], definitions, keeps_null)
    if "anyOf" in node:
        node["anyOf"] = [_simplify(choice, definitions, keeps_null) for choice in node["anyOf"]]
    return {_BOUNDS.get(key, key): value for key, value in node.items() if key not in (*_DROPPED, "gt")}
