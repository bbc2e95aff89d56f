"""How an error is said in HTTP."""

import json

from starlette.responses import Response

from teamlore import ErrorCode, TeamloreError

STATUS = {
    ErrorCode.VALIDATION: 400,
    ErrorCode.UNAUTHENTICATED: 401,
    ErrorCode.ACCESS_DENIED: 403,
    ErrorCode.REVOKED: 403,
    ErrorCode.NOT_FOUND: 404,
    ErrorCode.IDEMPOTENCY_MISMATCH: 409,
    ErrorCode.VERSION_CONFLICT: 409,
    ErrorCode.STALE: 409,
    ErrorCode.TOO_LARGE: 413,
    ErrorCode.RATE_LIMITED: 429,
    ErrorCode.INTERNAL: 500,
    ErrorCode.UNAVAILABLE: 503,
    ErrorCode.UNREACHABLE: 503,
}


def headers_for(error: TeamloreError) -> dict[str, str]:
    """What a client needs in order to try again."""
    if error.code in (ErrorCode.RATE_LIMITED, ErrorCode.UNAVAILABLE):
        return {"Retry-After": str(error.details.get("retryAfter", 1))}
    return {"WWW-Authenticate": "Bearer"} if error.code == ErrorCode.UNAUTHENTICATED else {}


def as_json(error: TeamloreError) -> Response:
    """The error for a program. It is ASCII, because it may quote text that is not valid Unicode."""
    body = json.dumps(error.to_dict(), separators=(",", ":"))
    return Response(body, STATUS[error.code], headers_for(error), media_type="application/json")
