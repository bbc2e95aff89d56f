"""One conversation of a ChatGPT export."""

import re
from collections.abc import Iterator
from typing import Any

from teamlore.formats.chat_exports import turns
from teamlore.formats.chat_exports.turns import Conversation, Turn, elements, moment
from teamlore.formats.json_objects import members
from teamlore.formats.left_out import LeftOut
from teamlore.formats.pieces import keyword

_NOT_SAID = {
    **dict.fromkeys(("thoughts", "reasoning_recap"), turns.REASONING),
    **dict.fromkeys(("user_editable_context", "model_editable_context", "app_pairing_content"), turns.HIDDEN),
    **dict.fromkeys(
        ("execution_output", "tether_quote", "tether_browsing_display", "sonic_webpage", "system_error"),
        turns.TOOLS,
    ),
}
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")
# An entity stands in the sentence for its name: entity, U+E202, ["city", "Oslo", ...].
_ENTITY = re.compile(r'\w*entity\ue202\[\s*"[^"]*"\s*,\s*"((?:[^"\\]|\\.)*)"')
# Only with a dagger, because these are also the ordinary brackets of Chinese and Japanese.
_OLD_CITATION = re.compile("【[^【】†]{0,40}†[^【】]{0,300}】|[\ue200-\ue206]")


def conversation_of(given: dict[str, Any], left_out: LeftOut) -> Conversation:
    """What the user and the model said to each other on the branch that was last shown."""
    id = given.get("conversation_id") or given.get("id")
    conversation = Conversation("chatgpt", id, given.get("title"), moment(given.get("create_time")))
    if given.get("is_do_not_remember") is True:
        left_out.add("conversations that were kept out of ChatGPT's memory")
        return conversation
    nodes = {id: members(node) for id, node in given["mapping"].items()}
    messages = {id: members(node.get("message")) for id, node in nodes.items() if node.get("message")}
    times = {id: moment(message.get("create_time")) for id, message in messages.items()}
    # The lists of children bridge a node that is missing.
    parents: dict[str, Any] = {
        child: id
        for id, node in nodes.items()
        for child in elements(node.get("children"))
        if isinstance(child, str)
    }
    parents |= {id: node.get("parent") or parents.get(id) for id, node in nodes.items()}
    shown = [id for id in turns.branch(parents, times, given.get("current_node")) if id in messages]
    left_out.add(turns.OTHER_BRANCHES, len(messages) - len(shown))
    for id in shown:
        message = messages[id]
        role, about = keyword(members(message.get("author")).get("role")), members(message.get("metadata"))
        if role == "system" or about.get("is_visually_hidden_from_conversation") is True:
            left_out.add(turns.HIDDEN)
        elif role == "tool" or keyword(message.get("recipient")) not in (None, "", "all"):
            left_out.add(turns.TOOLS)
        elif role not in ("user", "assistant"):
            left_out.unknown(role)
        else:
            text = "\n\n".join(_said(message.get("content"), left_out))
            if role == "assistant":
                text = _OLD_CITATION.sub("", _WIDGET.sub(_words_of_widget, text))
            model = about.get("model_slug")
            conversation.turns.append(
                Turn(id, "user" if role == "user" else "assistant", text, times[id], model)
            )
    return conversation


def _said(content: Any, left_out: LeftOut) -> Iterator[str]:
    kind = keyword(members(content).get("content_type"))
    if kind == "code" and isinstance(content.get("text"), str):
        yield content["text"]
    elif kind not in ("text", "multimodal_text"):
        if kind in _NOT_SAID:
            left_out.add(_NOT_SAID[kind])
        else:
            left_out.unknown(kind)
    else:
        for part in elements(content.get("parts")):
            # What was spoken aloud comes as an object with its transcription.
            text = part.get("text") if isinstance(part, dict) else part
            if isinstance(text, str):
                yield from filter(str.strip, [text])
            elif "asset_pointer" in str(members(part).get("content_type")):
                left_out.add(turns.ATTACHMENTS)
            elif part is not None:
                left_out.unknown(members(part).get("content_type"))


def _words_of_widget(widget: re.Match[str]) -> str:
    entity = _ENTITY.match(widget[1])
    return entity[1].replace('\\"', '"') if entity else ""
