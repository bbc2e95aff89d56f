"""Cursor's agent transcripts, as JSON Lines and as the older plain text."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dateutil import parser as dates

from teamlore.contract import limits
from teamlore.formats.json_objects import members
from teamlore.formats.messages import Message
from teamlore.formats.transcripts.injected import Elements, inside
from teamlore.formats.transcripts.parsing import (
    TOO_LONG,
    Json,
    JsonParser,
    Parser,
    Role,
    State,
    fingerprint,
    joined,
    mark,
    moment,
    texts_in,
    word,
)
from teamlore.formats.transcripts.projects import project_of_slug

_FOLDER = "agent-transcripts"
_CONTEXT = (
    *("timestamp", "user_info", "attached_files", "rules", "git_status", "project_layout", "image_files"),
    *("open_and_recently_viewed_files", "additional_data", "system_reminder", "agent_skills"),
    *("agent_transcripts", "cursor_commands", "external_links", "manually_attached_skills"),
    *("system_notification", "code_selection", "terminal_selection", "mcp_instructions"),
)
_INJECTED = Elements(*_CONTEXT)
_REASONING = Elements("think", "thinking")
_TIME = re.compile(r"<timestamp>([^<(]{10,80})\(UTC(?:([+-])(\d\d?)(?::?(\d\d))?)?\)\s{0,3}</timestamp>")
_SPEAKERS: dict[str, Role] = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_OPENS_PROMPT = re.compile(rf"<(user_query|{'|'.join(_CONTEXT)})[ >]")
_HIDDEN = ("[Thinking]", "[Tool call]", "[Tool result]")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")


class _Cursor(Parser):
    """Neither format has ids, so a message is known by its conversation and its position there."""

    client = "cursor"

    def __init__(self, path: Path, state: State) -> None:
        super().__init__(path, state)
        if state.conversation is None:
            state.conversation, path = self.file_id, path.absolute()
            if path.parent.name == "subagents":
                state.conversation = f"{word(path.parent.parent.name)}/agent-{self.file_id}"
                state.subagent = "subagent"
            if home := next((above.parent for above in path.parents if above.name == _FOLDER), None):
                state.project = project_of_slug(home.name)

    def said(self, role: Role, text: str, line: int | None = None) -> list[Message]:
        state, time = self.state, None
        if role == "user":
            time, bare = _time_in(text.partition("<user_query>")[0]), text.lstrip().startswith("<user_query>")
            # An attached file can itself mention the tag.
            text = text if bare else _INJECTED.removed_from(text)
            query = inside("user_query", text)
            text = (text if query is None else query).strip()
        else:
            text = _REASONING.removed_from(text).strip().removesuffix("[REDACTED]").strip()
        if not text:
            return []
        state.count += 1
        # A reply can grow, so it is known by its prompt and not by its own words.
        if role == "user":
            state.previous = mark(text)
        id = fingerprint(self.file_id, state.count, role, state.previous)
        return [self.message(id, role, text, time, line=line, subagent=state.subagent)]


class CursorLines(_Cursor, JsonParser):
    """One message to a line."""

    @staticmethod
    def claims(entry: Json) -> bool:
        """Whether only this client would write the line."""
        is_turn = entry.get("role") in ("user", "assistant") and "type" not in entry
        return is_turn and "content" in members(entry.get("message"))

    def take(self, entry: Json) -> list[Message]:
        role, content = entry.get("role"), members(entry.get("message")).get("content")
        if role not in ("user", "assistant"):
            if (kind := entry.get("type", role)) not in ("turn_ended", "tool", "system"):
                self.left_out.unknown(kind)
        elif isinstance(content, str | list):
            return self.said(role, joined([text for text in texts_in(content) if text != "[REDACTED]"]))
        else:
            self.left_out.fault("a message without content", self.line)
        return []


class CursorText(_Cursor):
    """Nothing is escaped, so a line such as `user:` begins a turn only where it cannot be quoted text."""

    def __init__(self, path: Path, state: State) -> None:
        super().__init__(path, state)
        self._clear()

    def _clear(self) -> None:
        self._held: list[str] = []
        self._size = 0
        self._first = 0
        self._closing: str | None = None
        """The end of the element or code fence that is open."""
        self._doubted: str | None = None
        """A line such as `user:`, until the next that is not blank shows whether it began a turn."""
        self._hiding = False
        self._is_tagged = False

    @staticmethod
    def claims(head: str) -> bool:
        """Whether a file that starts so is such a transcript, and not YAML or a note."""
        first, _, rest = head.lstrip().partition("\n")
        if first.rstrip() not in _SPEAKERS:
            return False
        return "<user_query>" in rest or bool(re.search(r"(?m)^(assistant|A):[ \r]*\n+\S", rest))

    @property
    def is_holding(self) -> bool:
        return bool(self._first)

    def finish(self) -> list[Message]:
        if self.state.speaker == "user" and self._closing:
            self.left_out.fault("it begins a prompt that is cut short or still being written", self._first)
            self._held = []
        speaker, text, first = self.state.speaker, "\n".join(self._held), self._first
        self._clear()
        return self.said(speaker, text, first) if speaker else []

    def is_whole(self, text: str) -> bool:
        begins_mark = text != "A" and any(mark.startswith(text) for mark in ("user:", "assistant:", *_HIDDEN))
        return not (begins_mark or text.endswith("\ufffd") or (text.startswith("<") and ">" not in text))

    def ended_by(self, text: str) -> list[Message]:
        if self._doubted is None or not text.strip():
            return []
        doubted, self._doubted = self._doubted, None
        speaker = _SPEAKERS[doubted]
        # YAML gives itself away by its indent. A reply can leave a fence open, so a prompt's tag wins.
        if (speaker == "user" and _OPENS_PROMPT.match(text)) or not (self._closing or text[0] in " \t"):
            messages = self.finish()
            self.state.speaker = speaker
            return messages
        self._keep(doubted)
        return []

    def feed(self, text: str) -> list[Message]:
        text, speaker = text.rstrip("\r\n"), self.state.speaker
        if self._doubted:
            return []
        if (marker := text.rstrip()) in _SPEAKERS and not (speaker == "user" and self._closing):
            if speaker is None or (speaker == "user" and self._is_tagged):
                messages = self.finish()
                self.state.speaker = _SPEAKERS[marker]
                return messages
            self._doubted, self._first = marker, self._first or self.line
        elif speaker == "user":
            self._prompt_line(text)
        else:
            self._reply_line(text)
        return []

    def _prompt_line(self, text: str) -> None:
        if not self._closing and (opening := _OPENS_PROMPT.match(text)):
            self._closing, self._is_tagged = f"</{opening[1]}>", True
        if self._closing and self._closing in text:
            self._closing = None
        self._keep(text)

    def _reply_line(self, text: str) -> None:
        self._first = self._first or self.line
        if text.startswith(_HIDDEN):
            self._hiding, self._closing = True, None
            return
        if self._hiding:
            # Arguments and results are indented. Reasoning has no end mark, and is taken to end likewise.
            if not text.strip() or text[0].isspace():
                return
            self._hiding = False
            if self._held and self._held[-1]:
                self._keep("")
        if fence := _FENCE.match(text):
            if not self._closing:
                self._closing = fence[1]
            elif text.strip().startswith(self._closing) and not text.strip().strip("`~"):
                self._closing = None
        self._keep(text)

    def _keep(self, text: str) -> None:
        self._first = self._first or self.line
        # A short line costs more to hold than its characters.
        self._size += len(text) + 64
        if self._size <= limits.TRANSCRIPT_LINE_BYTES:
            self._held.append(text)
        else:
            self.left_out.fault(f"the turn is {TOO_LONG}", self.line)


def _time_in(text: str) -> datetime | None:
    """From a tag such as `<timestamp>Monday, Mar 2, 2026, 3:04 PM (UTC+1)</timestamp>`."""
    if found := _TIME.search(text):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError, ArithmeticError):
            local = dates.parse(found[1], default=datetime.min.replace(tzinfo=UTC), ignoretz=True)
            return moment((local + offset if found[2] == "-" else local - offset).isoformat())
    return None
