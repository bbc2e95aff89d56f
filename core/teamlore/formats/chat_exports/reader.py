"""Reads an export's `conversations.json`, holding one conversation at a time."""

from collections.abc import Iterator

from teamlore.formats.chat_exports import chatgpt, claude_ai
from teamlore.formats.columns import field_of
from teamlore.formats.json_lists import listed
from teamlore.formats.json_objects import members
from teamlore.formats.json_stream import JsonStream
from teamlore.formats.left_out import LeftOut
from teamlore.formats.peeking import first_record
from teamlore.formats.refusals import invalid
from teamlore.formats.rows import Row
from teamlore.formats.source import Source

_WRAPPER = "conversations"


def recognises(source: Source) -> bool:
    """Whether the first object is a conversation of either service."""
    first = first_record(source, _WRAPPER)
    holds_turns = first.get("mapping") == "{" or first.get("chat_messages") == "["
    return holds_turns and "text" not in map(field_of, first)


def read(source: Source) -> Iterator[Row]:
    """The messages of every conversation."""
    left_out = LeftOut()
    with source.open() as text:
        yield from rows_of(JsonStream(text, source.name), source.name, left_out)
    left_out.report(source)


def rows_of(stream: JsonStream, name: str, left_out: LeftOut) -> Iterator[Row]:
    """The same for a file in an archive."""
    number = known = 0
    for number, (_, entry) in enumerate(listed(stream, _WRAPPER), 1):
        if isinstance(members(entry).get("mapping"), dict):
            conversation = chatgpt.conversation_of(entry, left_out)
        elif isinstance(members(entry).get("chat_messages"), list):
            conversation = claude_ai.conversation_of(entry, left_out)
        else:
            left_out.add("entries that are no conversation")
            continue
        known += 1
        yield from conversation.rows(f"{name}, conversation {number}")
    if number and not known:
        raise invalid(name, "these are not the conversations of ChatGPT or claude.ai. Check the file")
