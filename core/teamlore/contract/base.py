"""What all requests and all results have in common, and how a bad request is explained."""

import difflib
import json
import reprlib
import types
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from itertools import accumulate
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from teamlore.contract import limits
from teamlore.contract.fields import problem
from teamlore.errors import ErrorCode, TeamloreError

_PROBLEMS_IN_MESSAGE = 5
_PROBLEMS_IN_DETAILS = 100
_DETAILS_ROOM = limits.REPLY // 2
_OTHER_NAMES_FOR_TEXT = ("content", "memory", "message", "body", "question", "search", "q")


class Model(BaseModel):
    """Attributes are snake_case; the JSON form is camelCase."""

    model_config = ConfigDict(
        alias_generator=to_camel, serialize_by_alias=True, use_attribute_docstrings=False, defer_build=True
    )

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, as the tools and `--json` give it. Unset fields are left out."""
        return self.model_dump(mode="json", exclude_none=True)

    def to_json(self) -> str:
        """`to_dict` as compact JSON."""
        return self.model_dump_json(exclude_none=True)


class Result(Model):
    """A reply, or a part of one. Fields from a later release are ignored, so older clients keep working."""

    model_config = ConfigDict(validate_by_name=True)


class Arguments(Model):
    """A request, or a part of one, read forgivingly in the ways that MCP clients are known to need."""

    ignored: ClassVar[frozenset[str]] = frozenset()
    """Accepted without effect: what OFFCUT's callers send, and what an export derives."""
    synonyms: ClassVar[Mapping[str, str]] = {}
    """OFFCUT's name for an argument, to ours."""
    may_be_empty: ClassVar[frozenset[str]] = frozenset()
    """Lists for which an empty one means none, and not unset."""

    @classmethod
    def parse(cls, arguments: object) -> Self:
        """Check the JSON form; refuse it with VALIDATION or TOO_LARGE."""
        if _depth(arguments) > limits.JSON_DEPTH:
            raise limits.too_deep()
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            raise refusal(problems_of(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = _decoded(given)
        if not isinstance(given, Mapping):
            raise problem("must be an object")
        wants_list = _list_arguments(cls)
        tidy: dict[str, Any] = {}
        for spelled, value in given.items():
            name = cls.synonyms.get(spelled, spelled)
            if name in cls.ignored:
                continue
            if name not in wants_list:
                raise problem(_unknown(str(name), list(wants_list)))
            if isinstance(value, str) and value.strip() and wants_list[name]:
                value = _as_list(name, value)
            is_set = not _is_unset(value) or (name in cls.may_be_empty and value == [])
            if is_set and (name == spelled or name not in tidy):
                tidy[name] = value
        return tidy


@cache
def _list_arguments(model: type[Arguments]) -> dict[str, bool]:
    return {to_camel(name): _holds_list(field.annotation) for name, field in model.model_fields.items()}


def _holds_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    if origin in (Annotated, Union, types.UnionType):
        return any(_holds_list(part) for part in get_args(annotation))
    return origin is list


def _depth(value: object) -> int:
    """How deep it nests, counted no further than just past the limit."""
    level, depth = [value], 0
    while (level := [part for part in level if isinstance(part, dict | list)]) and depth <= limits.JSON_DEPTH:
        level = [inner for part in level for inner in (part.values() if isinstance(part, dict) else part)]
        depth += 1
    return depth


def _is_unset(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | tuple) and not value)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError, ArithmeticError):
        return text


def _as_list(name: str, text: str) -> Any:
    if not text.lstrip().startswith(("[", "{")):
        return [part for part in map(str.strip, text.split(",")) if part]
    decoded = _decoded(text)
    if isinstance(decoded, str):
        raise problem(f"{name} looks like JSON inside a string, but is not valid JSON; send a list")
    return decoded if isinstance(decoded, list) else [decoded]


def _unknown(name: str, known: list[str]) -> str:
    lowered = {candidate.lower(): candidate for candidate in known}
    if main := next((name for name in ("text", "query") if name in known), None):
        lowered |= dict.fromkeys(_OTHER_NAMES_FOR_TEXT, main)
    nearest = difflib.get_close_matches(name[:64].lower().replace("_", ""), lowered, n=1, cutoff=0)[0]
    hint = " (the author of a write is always the caller)" if "author" in name or "agent" in name else ""
    return f"unknown argument {name[:64]!a}{hint}; the nearest known one is '{lowered[nearest]}'"


def problems_of(error: ValidationError, place: str = "") -> list[dict[str, Any]]:
    """One entry for each thing wrong, with `place` (a file and row, say) in front of its message."""
    return [_problem_of(found, place) for found in error.errors(include_url=False)]


def _problem_of(found: ErrorDetails, place: str) -> dict[str, Any]:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found["loc"]).lstrip(".")
    entry: dict[str, Any] = {"field": path} if path else {}
    context = found.get("ctx", {})
    match found["type"]:
        case "too_large":
            entry |= {"limit": context["limit"], "size": context["size"]}
            cause = f"has {context['size']:,} {context['unit']}, and the limit is {context['limit']:,}"
        case "missing":
            cause = "is required, and must not be empty"
        case "teamlore":
            cause = found["msg"]
        case _:
            given = reprlib.repr(found["input"])
            cause = f"{found['msg'].replace('Input should', 'must', 1)}, but is {given}"
    joint = " " if cause.startswith(("must", "is ", "has ", "holds ")) else ": "
    message = f"{path}{joint}{cause}" if path else cause
    return entry | {"message": f"{place}: {message}" if place else message}


def refusal(problems: Sequence[dict[str, Any]], outcome: str = "Correct it and try again.") -> TeamloreError:
    """One error for all the problems. It is TOO_LARGE if a limit is among them."""
    message = "; ".join(entry["message"] for entry in problems[:_PROBLEMS_IN_MESSAGE])
    if len(problems) > _PROBLEMS_IN_MESSAGE:
        message += f"; and {len(problems) - _PROBLEMS_IN_MESSAGE:,} more"
    listed = problems[:_PROBLEMS_IN_DETAILS]
    sizes = accumulate(len(json.dumps(entry)) for entry in listed)
    details: dict[str, Any] = {"problems": list(listed[: sum(size <= _DETAILS_ROOM for size in sizes)])}
    oversize = next((entry for entry in problems if "limit" in entry), None)
    if oversize:
        details |= {"limit": oversize["limit"], "size": oversize["size"]}
    code = ErrorCode.TOO_LARGE if oversize else ErrorCode.VALIDATION
    return TeamloreError(code, f"{message}. {outcome}", details)
