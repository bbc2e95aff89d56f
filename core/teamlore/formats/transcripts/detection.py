"""Which client wrote a transcript, judged by its first lines."""

import io
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from teamlore.errors import TeamloreError
from teamlore.formats.columns import folded
from teamlore.formats.json_lists import listed
from teamlore.formats.json_objects import members
from teamlore.formats.json_stream import JsonStream
from teamlore.formats.transcripts.claude_code import ClaudeCode
from teamlore.formats.transcripts.codex import Codex
from teamlore.formats.transcripts.cursor import CursorLines, CursorText
from teamlore.formats.transcripts.lines import Line
from teamlore.formats.transcripts.parsing import Json, Parser, decoded

PARSERS: dict[str, type[Parser]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "cursor": CursorLines,
    "cursor-text": CursorText,
}

_LINES = 200
_ENTRIES = 5
_HEAD = 2**16


def format_of(lines: Iterable[Line]) -> str | None:
    """A key of `PARSERS`. The first lines may be of types that are unknown, or damaged."""
    head = ""
    for line in islice(lines, _LINES):
        text = (line.data or b"").decode("utf-8-sig", "replace")
        if len(head) < _HEAD:
            head += text[:_HEAD]
            if CursorText.claims(head):
                return "cursor-text"
        if head.lstrip().startswith("{") and (entry := decoded(text)) and (found := _writer_of(entry)):
            return found
    return None


def is_reformatted(head: str) -> bool:
    """Whether a file that `format_of` does not know is a transcript indented, fenced or made an array."""
    with suppress(TeamloreError):
        for _, entry in islice(listed(JsonStream(io.StringIO(head), "")), _ENTRIES):
            if "text" in map(folded, members(entry)):
                return False
            if _writer_of(members(entry)):
                return True
    return False


def _writer_of(entry: Json) -> str | None:
    if ClaudeCode.claims(entry):
        return "claude-code"
    if Codex.claims(entry):
        return "codex"
    return "cursor" if CursorLines.claims(entry) else None
