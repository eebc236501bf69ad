"""Types as the strict JSON Schemas that model servers accept."""

import functools
from typing import Any

import msgspec

# Left to our own validation, since servers differ on them.
_DROPPED = {"title", "default", "pattern", "minLength", "maxLength", "maxItems"}


@functools.lru_cache(maxsize=256)
def function(name: str, description: str, arguments: type[msgspec.Struct]) -> dict[str, Any]:
    schema = msgspec.json.schema(arguments)
    parameters = _strict(schema, schema.pop("$defs"))
    parameters.pop("description", None)
    return {"name": name, "description": description, "parameters": parameters}


def _strict(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline each `$ref`, close each object, require each field, and type each enum."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | {k: v for k, v in node.items() if k != "$ref"}
    node = {key: value for key, value in node.items() if key not in _DROPPED}
    if "enum" in node:
        node["type"] = "string"
    if "items" in node:
        node["items"] = _strict(node["items"], definitions)
    if "anyOf" in node:
        node["anyOf"] = [_strict(option, definitions) for option in node["anyOf"]]
    if node.get("type") == "object":
        fields = {name: _strict(field, definitions) for name, field in node.get("properties", {}).items()}
        node |= {"properties": fields, "required": [*fields], "additionalProperties": False}
    return node
