"""A chat request in OpenAI's or Anthropic's shape: what it asks, and where the pack goes."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from teamlore.formats.json_objects import without_repeats
from teamlore.queries import as_query

Dialect = Literal["openai", "anthropic"]

_INSTRUCTIONS = ("system", "developer")
_THINKING = ("thinking", "redacted_thinking")
_REMINDER_START, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_MODEL = re.compile(r"[!-~]{1,200}")


def dialect_of(method: str, path: str) -> Dialect | None:
    """None for a request that is only passed on."""
    path = path.rstrip("/")
    if method == "POST" and path.endswith("/chat/completions"):
        return "openai"
    return "anthropic" if method == "POST" and path.endswith("/v1/messages") else None


class Chat:
    """A request whose messages and system prompt have a known shape."""

    def __init__(self, dialect: Dialect, request: dict[str, Any]) -> None:
        self._dialect = dialect
        self._request = request
        self._messages: list[dict[str, Any]] = request["messages"]
        self._said = [message for message in self._messages if message["role"] not in _INSTRUCTIONS]

    @classmethod
    def read(cls, dialect: Dialect, body: bytes) -> "Chat | None":
        """None if the body is not understood, or could not be written again with the same meaning."""
        with suppress(ValueError, RecursionError):
            request = json.loads(
                body.decode(), object_pairs_hook=without_repeats, parse_float=_finite, parse_constant=_finite
            )
            messages = request.get("messages") if isinstance(request, dict) else None
            known = isinstance(messages, list) and messages and all(map(_is_message, messages))
            if known and (dialect == "openai" or _is_content(request.get("system"))):
                return cls(dialect, request)
        return None

    @property
    def model(self) -> str | None:
        name = self._request.get("model")
        return name if isinstance(name, str) and _MODEL.fullmatch(name) else None

    @property
    def in_tool_loop(self) -> bool:
        """Whether it goes on with a turn, and does not begin one."""
        for message in reversed(self._said):
            if message["role"] == "assistant":
                # A provider can pause a turn amid tools of its own. Text alone is the start of a new reply.
                return message is self._said[-1] and any("id" in block for block in _blocks(message))
            if _returns_from_a_tool(message):
                return True
        return False

    @property
    def is_signed(self) -> bool:
        """Whether it holds Claude's thinking, which is valid only under the system prompt that it had."""
        return any(
            any(block.get("type") in _THINKING for block in _blocks(message))
            or message.get("thinking_blocks")
            or any(str(detail.get("format")).startswith("anthropic") for detail in _details(message))
            for message in self._said
        )

    def questions(self) -> list[str | None]:
        """What to ask memory: the user's latest words, then the earlier ones, for a turn such as "go on"."""
        typed = (m for m in self._said if m["role"] == "user" and not _returns_from_a_tool(m))
        texts = [text for message in typed if (text := as_query(_without_reminders(_text(message))))]
        if len(texts) < 2:
            return [texts[0] if texts else None]
        return [texts[-1], as_query("\n".join(texts[:-1]))]

    def prefixes(self) -> list[bytes]:
        """A digest of the conversation up to each message.

        It leaves out what clients change as they go: the system prompt, cache marks and tools' output.
        """
        digest, found = hashlib.sha256(self._dialect.encode()), []
        for message in self._said:
            calls = [part.get("id") for part in (*_blocks(message), *_objects(message.get("tool_calls")))]
            text = "" if _returns_from_a_tool(message) else _without_reminders(_text(message)).strip()
            digest.update(
                ascii((message["role"], text, [id for id in calls if isinstance(id, str)])).encode()
            )
            found.append(digest.digest())
        return found

    def with_pack(self, pack: str) -> bytes:
        """The body, with the pack after the client's own instructions, whose cached prefix so stays valid."""
        if self._dialect == "anthropic":
            changes = {"system": _extended(self._request.get("system"), pack)}
        else:
            messages = list(self._messages)
            count = next((n for n, m in enumerate(messages) if m["role"] not in _INSTRUCTIONS), len(messages))
            # Many open models' templates take only one system message.
            if count:
                last = messages[count - 1]
                messages[count - 1] = {**last, "content": _extended(last.get("content"), pack)}
            else:
                messages.insert(0, {"role": "system", "content": pack})
            changes = {"messages": messages}
        text = json.dumps({**self._request, **changes}, ensure_ascii=False, separators=(",", ":"))
        # Half of a surrogate pair becomes the escape that it came as.
        return text.encode(errors="backslashreplace")


def _extended(content: Any, pack: str) -> Any:
    if isinstance(content, list):
        return [*content, {"type": "text", "text": pack}]
    return f"{content}\n\n{pack}" if content else pack


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _is_message(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and isinstance(message.get("role"), str)
        and _is_content(message.get("content"))
    )


def _is_content(content: Any) -> bool:
    if isinstance(content, list):
        return all(isinstance(block, dict) for block in content)
    return content is None or isinstance(content, str)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    return (member for member in (value if isinstance(value, list) else ()) if isinstance(member, dict))


def _blocks(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return _objects(message.get("content"))


def _details(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return _objects(message.get("reasoning_details"))


def _returns_from_a_tool(message: dict[str, Any]) -> bool:
    return message["role"] in ("tool", "function") or any(
        block.get("type") == "tool_result" for block in _blocks(message)
    )


def _text(message: dict[str, Any]) -> str:
    if isinstance(content := message.get("content"), str):
        return content
    return "\n".join(text for block in _blocks(message) if isinstance(text := block.get("text"), str))


def _without_reminders(text: str) -> str:
    """Coding clients put their own notes among the user's words."""
    first, *rest = text.split(_REMINDER_START)
    return first + "".join(piece.rpartition(_REMINDER_END)[2] for piece in rest)
