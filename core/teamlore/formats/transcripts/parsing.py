"""What the parsers of all clients share: their state, the clock, and the count of what they left out."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

from teamlore.contract import limits
from teamlore.formats.controls import without_controls
from teamlore.formats.left_out import LeftOut
from teamlore.formats.messages import Message
from teamlore.times import to_datetime, to_micros

Role = Literal["user", "assistant"]
Json = dict[str, Any]

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
TOO_LONG = "too large to read"

_TICK = 1_000
"""Microseconds. The parts of a long message fit between two ticks."""
_LONGEST_FOLDER = 4_096


@dataclass(slots=True)
class State:
    """All that a parser remembers between lines. It is small, and holds no message's text."""

    conversation: str | None = None
    folder: str | None = None
    project: str | None = None
    model: str | None = None
    subagent: str | None = None
    clock: int = 0
    """The last message's time, in microseconds."""
    dated: bool = False
    """Whether the file has stated a time."""
    lineage: str | None = None
    turn: str | None = None
    count: int = 0
    """Of messages, in the turn if turns have ids."""
    previous: str | None = None
    recent: dict[str, str] = field(default_factory=dict)
    """For the fingerprints of Codex's latest replies, the views in which each was seen."""
    has_prompt_events: bool = False
    speaker: Role | None = None


class Parser(ABC):
    """Turns one client's lines into messages."""

    client: ClassVar[str]

    def __init__(self, path: Path, state: State) -> None:
        self.path = path
        self.state = state
        self.left_out = LeftOut()
        self.line = 0
        self._name = without_controls(path.name)
        self._modified = path.stat().st_mtime_ns // 1_000
        ids = UUID.findall(path.name)
        stem = path.name.removesuffix(".zst").removesuffix(".jsonl").removesuffix(".txt")
        self.file_id: str = ids[-1] if ids else without_controls(stem)

    @abstractmethod
    def feed(self, text: str) -> list[Message]:
        """The messages that this line completes."""

    def ended_by(self, text: str) -> list[Message]:
        """Asked before a line is fed: the messages that, as it shows, ended above it."""
        return []

    @property
    def is_holding(self) -> bool:
        """Whether it holds text that is in no message yet, so that its state alone could not resume."""
        return False

    def finish(self) -> list[Message]:
        """What it holds when the file ends."""
        return []

    @abstractmethod
    def is_whole(self, text: str) -> bool:
        """Whether a last line that lacks its line feed looks complete."""

    def message(
        self,
        id: str,
        role: Role,
        text: str,
        time: datetime | None,
        *,
        line: int | None = None,
        conversation: str | None = None,
        subagent: str | None = None,
    ) -> Message:
        """A message that is later than the one before it, whatever time the file gives."""
        state = self.state
        state.dated = state.dated or time is not None
        stated = to_micros(time) if time else 0 if state.dated else self._modified
        state.clock = max(stated, state.clock + _TICK)
        return Message(
            place=f"{self._name}, line {line or self.line}",
            client=self.client,
            conversation=conversation or state.conversation or self.file_id,
            id=id,
            role=role,
            text=text,
            author=subagent and ("parent agent" if role == "user" else subagent),
            model=state.model if role == "assistant" else None,
            time=to_datetime(state.clock),
            project=state.project,
            folder=state.folder,
        )


class JsonParser(Parser):
    """For a file with one JSON object to a line."""

    @abstractmethod
    def take(self, entry: Json) -> list[Message]:
        """The messages that this entry completes."""

    def feed(self, text: str) -> list[Message]:
        if not text or text.isspace():
            return []
        if (entry := decoded(text)) is not None:
            return self.take(entry)
        self.left_out.fault(TOO_LONG if _is_crowded(text) else "damaged, or not a JSON object", self.line)
        return []

    def is_whole(self, text: str) -> bool:
        return not text.strip() or decoded(text) is not None


def decoded(text: str) -> Json | None:
    """The line's object, if it is one."""
    if _is_crowded(text):
        return None
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) else None


def _is_crowded(text: str) -> bool:
    """Tiny values take thirty times their size once parsed."""
    most = limits.TRANSCRIPT_LINE_VALUES
    return len(text) > most and sum(map(text.count, ",[{")) > most


def word(value: object) -> str | None:
    """The value if it can serve as a name."""
    return without_controls(value[: limits.NAME]).strip() or None if isinstance(value, str) else None


def folder_in(value: object) -> str | None:
    """The value if it can be a path."""
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST_FOLDER else None


def moment(value: object) -> datetime | None:
    """The value if it is a believable time in ISO 8601."""
    try:
        time = datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None
    if time is None or not 2000 <= time.year < 2200:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def texts_in(content: object) -> list[str]:
    """The text blocks of a message's content, which may also be a bare string."""
    blocks = content if isinstance(content, list) else [content]
    texts = (
        block.get("text")
        if isinstance(block, dict) and block.get("type") in ("text", "Text", "input_text", "output_text")
        else block
        for block in blocks
    )
    return [text for text in texts if isinstance(text, str)]


def joined(texts: list[str]) -> str:
    """Blocks as the paragraphs of one text."""
    return "\n\n".join(filter(None, map(str.strip, texts)))


def fingerprint(*parts: object) -> str:
    """A short name for these values. Ids are made of it, so what it returns must never change."""
    data = "\0".join(map(str, parts)).encode(errors="replace")
    return hashlib.sha256(data).hexdigest()[:32]


def mark(text: str) -> str:
    """Tells apart two texts in one position. It is short, so that an id cannot give a secret away."""
    return fingerprint(text)[:4]
