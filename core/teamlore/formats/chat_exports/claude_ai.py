"""One conversation of a claude.ai export."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from teamlore.formats.chat_exports import turns
from teamlore.formats.chat_exports.turns import Conversation, Turn, elements, moment
from teamlore.formats.json_objects import members
from teamlore.formats.left_out import LeftOut
from teamlore.formats.pieces import keyword

_NOT_SAID = {
    "thinking": turns.REASONING,
    "redacted_thinking": turns.REASONING,
    "tool_use": turns.TOOLS,
    "tool_result": turns.TOOLS,
    "image": turns.ATTACHMENTS,
    "token_budget": turns.HIDDEN,
    "injected_prompt_block": turns.HIDDEN,
}
_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = re.compile(r"(```\n)?This block is not supported on your current device yet\.(\n```)?")


def conversation_of(given: dict[str, Any], left_out: LeftOut) -> Conversation:
    """What the user and the model said to each other on the branch that was last shown."""
    conversation = Conversation(
        "claude-ai", given.get("uuid"), given.get("name"), moment(given.get("created_at"))
    )
    messages = {
        str(members(message).get("uuid") or number): members(message)
        for number, message in enumerate(given["chat_messages"], 1)
    }
    times = {id: moment(message.get("created_at")) for id, message in messages.items()}
    shown = _shown(messages, times, given.get("current_leaf_message_uuid"))
    left_out.add(turns.OTHER_BRANCHES, len(given["chat_messages"]) - len(shown))
    for id in shown:
        message = messages[id]
        if (sender := keyword(message.get("sender"))) not in ("human", "assistant"):
            left_out.unknown(sender)
            continue
        left_out.add(turns.ATTACHMENTS, max(len(elements(message.get(k))) for k in ("attachments", "files")))
        text = "\n\n".join(filter(None, map(str.strip, _said(message, left_out))))
        model = message.get("model") or given.get("model")
        conversation.turns.append(
            Turn(id, "user" if sender == "human" else "assistant", text, times[id], model)
        )
    return conversation


def _shown(messages: dict[str, dict[str, Any]], times: dict[str, datetime | None], leaf: Any) -> list[str]:
    stated = {id: str(message.get("parent_message_uuid") or "") for id, message in messages.items()}
    # An older export has no links, and lists one branch in order.
    if messages.keys().isdisjoint(stated.values()):
        return list(messages)
    root = next((parent for parent in stated.values() if parent not in messages), None)
    roots = {_ROOT, root}
    # One whose parent is missing follows the message before it.
    parents = {
        id: stated[id] if stated[id] in messages or stated[id] in roots else before
        for before, id in zip([None, *messages], messages, strict=False)
    }
    return turns.branch(parents, times, leaf)


def _said(message: dict[str, Any], left_out: LeftOut) -> Iterator[str]:
    understood = False
    for block in elements(message.get("content")):
        kind = "text" if isinstance(block, str) else keyword(members(block).get("type"))
        text = block if isinstance(block, str) else members(block).get("text")
        if kind in _NOT_SAID:
            understood = True
            left_out.add(_NOT_SAID[kind])
        elif kind not in ("text", "voice_note"):
            left_out.unknown(kind)
        elif isinstance(text, str) and text:
            understood = True
            yield text
    # Otherwise the flat text only repeats the blocks, reasoning included.
    if not understood and isinstance(flat := message.get("text"), str):
        yield _PLACEHOLDER.sub("", flat)
