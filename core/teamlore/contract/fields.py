"""The kinds of value that requests and results hold, and how each is checked."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from teamlore.contract import limits

RecordType = Literal["fact", "decision", "result", "hypothesis", "message"]
Scope = Literal["workspace", "private"]
LinkKind = Literal["updates", "relates", "partOf", "duplicateOf", "contradicts"]
ConflictStatus = Literal["open", "resolved", "converged", "retired"]
Role = Literal["reader", "subagent", "lead"]
PersonRole = Literal["viewer", "admin"]
Grant = Literal["resolve"]
Clearable = Literal[
    "project", "tags", "source", "confidence", "expiresAt", "factKey", "factValue", "factContext", "links"
]

MESSAGE = "message"
"""The type of conversation history."""

CLIENT_TAG, ROLE_TAG, MODEL_TAG = "client:", "role:", "model:"
"""How the tags begin that say where an imported record came from."""

EVERY_PROJECT = "*"
"""As `project`, sets the configured project aside: a write is global and a read covers all."""

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
"""What no stored text may hold."""


def has_duplicates(record_type: str) -> bool:
    """Whether equal texts are copies. The same words twice in a conversation are two messages."""
    return record_type != MESSAGE


def problem(message: str) -> PydanticCustomError:
    """A validation failure whose message is shown as it is."""
    return PydanticCustomError("teamlore", "{message}", {"message": message})


def within(size: int, limit: int, unit: str) -> None:
    """Fail validation, as TOO_LARGE, if `size` is past `limit`."""
    if size > limit:
        raise PydanticCustomError("too_large", "too large", {"size": size, "limit": limit, "unit": unit})


def _text(limit: int, *, trim: bool = True) -> BeforeValidator:
    def check(value: Any) -> str:
        if isinstance(value, bool):
            value = str(value).lower()
        elif isinstance(value, int | Decimal):
            value = str(value)
        elif isinstance(value, float):
            raise problem("must be sent as a string, because as a number 3.10 would become 3.1")
        if not isinstance(value, str):
            raise problem("must be a string")
        value = value.strip() if trim else value
        within(len(value), limit, "characters")
        # PostgreSQL stores neither, so no backend does.
        if found := UNSTORABLE.search(value):
            what = "a NUL character" if found[0] == "\0" else "half of a surrogate pair"
            raise problem(
                f"holds {what} (U+{ord(found[0]):04X}) at position {found.start()}, "
                "which cannot be stored; remove it"
            )
        if not value.strip():
            raise problem("must not be blank")
        return str(value)

    return BeforeValidator(check)


def _documented(limit: int) -> Any:
    """For the OpenAPI document only. `_text` does the checking, in our own words."""
    return Field(json_schema_extra={"maxLength": limit})


def _moment(bare_date_means: time) -> BeforeValidator:
    def check(value: Any) -> datetime:
        try:
            if isinstance(value, str):
                text = value.strip().upper()
                value = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
            if isinstance(value, datetime):
                return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
            if isinstance(value, date):
                return datetime.combine(value, bare_date_means, UTC)
        except (ValueError, OverflowError):
            pass
        raise problem("must be an ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T14:00:00Z")

    return BeforeValidator(check)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise problem("must be a number")
    return value


def at_most(limit: int, unit: str) -> AfterValidator:
    """Refuse a larger number as TOO_LARGE."""

    def check(value: int) -> int:
        within(value, limit, unit)
        return value

    return AfterValidator(check)


def no_more_than(limit: int) -> BeforeValidator:
    """Refuse a longer list as TOO_LARGE, before its members are looked at."""

    def check(value: Any) -> Any:
        if isinstance(value, list | tuple):
            within(len(value), limit, "entries")
        return value

    return BeforeValidator(check)


def _plain_id(value: str) -> str:
    # Dots alone would be a step in a path, so no address could name it.
    if not re.fullmatch(r"[A-Za-z0-9_.:-]+", value) or not value.strip("."):
        raise problem("must be an id: letters, digits and _ . : -")
    return value


Text = Annotated[str, _text(limits.TEXT, trim=False), _documented(limits.TEXT)]
Name = Annotated[str, _text(limits.NAME), _documented(limits.NAME)]
Tag = Annotated[str, _text(limits.TAG), _documented(limits.TAG)]
Source = Annotated[str, _text(limits.SOURCE), _documented(limits.SOURCE)]
LinkNote = Annotated[str, _text(limits.LINK_NOTE), _documented(limits.LINK_NOTE)]
Value = Annotated[str, _text(limits.VALUE), _documented(limits.VALUE)]
Password = Annotated[str, _text(limits.PASSWORD, trim=False), _documented(limits.PASSWORD)]
KeptId = Annotated[str, _text(64), AfterValidator(_plain_id)]
"""An id from an export, which an administrator's import stores."""
Moment = Annotated[datetime, _moment(time.min)]
"""A time without a zone is UTC."""
LastMoment = Annotated[datetime, _moment(time.max)]
"""The end of a range: a bare date includes that whole day."""
Count = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_a_flag)]
Ordinal = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_not_a_flag)]
Confidence = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
