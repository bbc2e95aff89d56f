"""Input schemas in the one dialect that every client reads: no references, unions or type lists."""

from functools import cache
from typing import Any

from teamlore_mcp.tools import Tool

_KEPT = ("type", "enum", "description")
_REPEATS_ADD = "ImportRecord"
_IMPORT_ONLY = ("claimedAuthor", "externalId")


@cache
def input_schema(tool: Tool) -> dict[str, Any]:
    """The advertised arguments of a tool, made from its request's type. All callers share the one copy."""
    source = tool.operation.request.model_json_schema()
    schema = _object(source, source.get("$defs", {}), terse=False)
    # The workspace and the idempotency key matter least, so they are read last.
    for name in ("idempotencyKey", "workspaceId"):
        if name in schema["properties"]:
            schema["properties"][name] = schema["properties"].pop(name)
    if tool.required:
        schema["required"] = list(tool.required)
    return schema


def _object(source: dict[str, Any], definitions: dict[str, Any], *, terse: bool) -> dict[str, Any]:
    # An imported record has the fields that memory_add explains, and a model pays for every word.
    is_repeat = source["title"] == _REPEATS_ADD
    properties = {
        name: _flat(field, definitions, terse=terse or (is_repeat and name not in _IMPORT_ONLY))
        for name, field in source["properties"].items()
        if "description" in field
    }
    required = ["text"] if is_repeat else source.get("required")
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def _flat(field: dict[str, Any], definitions: dict[str, Any], *, terse: bool) -> dict[str, Any]:
    if "$ref" in field:
        return _object(definitions[field["$ref"].rpartition("/")[2]], definitions, terse=terse)
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    merged = {**choices[0], **field}
    if words := [word for choice in choices for word in choice.get("enum", [choice.get("const")]) if word]:
        merged["enum"] = words
    flat = {key: merged[key] for key in _KEPT if key in merged and not (terse and key == "description")}
    if "items" in merged:
        flat["items"] = _flat(merged["items"], definitions, terse=terse)
    return flat
