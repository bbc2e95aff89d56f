"""The server's log: one JSON object a line, with the request's id and nothing that anybody wrote.

The text of an exception, or of a library's message, can quote a record or a secret. So of those it
keeps only the type and the place.
"""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_OURS = ("teamlore", "teamlore_mcp", "teamlore_api")
_QUOTES_NOTHING = (*_OURS, "uvicorn")


class JsonFormatter(logging.Formatter):
    """A record's `fields`, given as `extra`, become members of its line."""

    def format(self, record: logging.LogRecord) -> str:
        trusted = record.name.partition(".")[0] in _QUOTES_NOTHING
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip() if trusted else f"{record.filename}:{record.lineno}",
            "requestId": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1] is not None:
            line["exceptions"] = _chain(record.exc_info[1])
        return json.dumps({name: value for name, value in line.items() if value is not None})


def log_as_json(*, debug: bool) -> None:
    """Send all of this process's logging to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.DEBUG if debug else logging.INFO)


def _chain(error: BaseException | None) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while error is not None and len(found) < 5:
        frames = traceback.extract_tb(error.__traceback__)
        found.append(
            {"type": type(error).__name__, "at": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
        )
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
    return found
