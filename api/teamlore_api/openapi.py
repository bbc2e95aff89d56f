"""The OpenAPI document: FastAPI's, with the requests that routes parse themselves and our form of errors."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from teamlore import ErrorCode, __version__
from teamlore_api.refusals import STATUS
from teamlore_api.routes.shapes import REQUEST_TYPES

_DESCRIPTION = (
    "Shared memory for teams of AI agents. In a request, null and an empty string mean unset, "
    "and an unknown member is refused. Results may gain members. The nine tools are also at /mcp."
)
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message", "details"],
            "properties": {
                "code": {"type": "string", "examples": list(ErrorCode)},
                "message": {"type": "string", "description": "The cause and the next step."},
                "details": {"type": "object"},
            },
        }
    },
}
_FACT = {"text": "We queue jobs in Redis.", "topic": "jobs", "factKey": "queue.backend", "factValue": "Redis"}
_EXAMPLES = {
    "AddRequest": _FACT,
    "ImportRequest": {"records": [{**_FACT, "externalId": "adr-7"}]},
    "RecallRequest": {"query": "which queue?"},
    "UsageRequest": {"reports": [{"generationId": "gen-1"}]},
}


def document(app: FastAPI) -> dict[str, Any]:
    """The whole document."""
    made = get_openapi(title="Teamlore", version=__version__, description=_DESCRIPTION, routes=app.routes)
    schemas = made["components"]["schemas"]
    for fastapis_own in ("HTTPValidationError", "ValidationError"):
        schemas.pop(fastapis_own, None)
    _, requests = models_json_schema(
        [(kind, "validation") for kind in sorted(REQUEST_TYPES, key=lambda kind: kind.__name__)],
        ref_template="#/components/schemas/{model}",
    )
    schemas |= {name: {**schema, "additionalProperties": False} for name, schema in requests["$defs"].items()}
    for name, example in _EXAMPLES.items():
        schemas[name]["examples"] = [example]
    schemas["Error"] = _ERROR

    codes = ", ".join(f"{code} {status}" for code, status in STATUS.items() if code != ErrorCode.UNREACHABLE)
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    made["components"]["responses"] = {"Refusal": {"description": f"One of: {codes}.", "content": content}}
    for path in made["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"$ref": "#/components/responses/Refusal"}
    return made
