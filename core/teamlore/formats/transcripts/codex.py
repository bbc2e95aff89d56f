"""Codex's rollout files, which record each message twice: as the model saw it, and as the person did."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from teamlore.formats.json_objects import members
from teamlore.formats.messages import Message
from teamlore.formats.transcripts.injected import Elements
from teamlore.formats.transcripts.parsing import (
    UUID,
    Json,
    JsonParser,
    Role,
    State,
    fingerprint,
    folder_in,
    joined,
    mark,
    moment,
    texts_in,
    word,
)
from teamlore.formats.transcripts.projects import project_of
from teamlore.times import to_micros

_ENVELOPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_BOOKKEEPING = ("compacted", "world_state", "token_usage_record", "inter_agent_communication_metadata")
_WORK = ("reasoning", "ghost_snapshot", "agent_message", "compaction")
_TOOL_ENDINGS = ("_call", "_output")
_INJECTED = Elements(
    *("environment_context", "user_instructions", "INSTRUCTIONS", "permissions instructions", "skill"),
    *("turn_aborted", "user_shell_command", "user_action", "subagent_notification", "image"),
    *("collaboration_mode", "goal_context", "hook_prompt", "recommended_plugins", "codex_internal_context"),
)
_CITATIONS = Elements("oai-mem-citation")
_NOTICES = (
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Warning: apply_patch was requested via",
    "<image",
    "</image>",
)
_EDITOR_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user")
_REQUEST = "## My request for Codex:"
_REMEMBERED = 8


class _Prompt(NamedTuple):
    text: str
    time: datetime | None
    line: int


class Codex(JsonParser):
    """Prompts come from the person's view. The model's, which adds context, serves if there is no other."""

    client = "codex"

    def __init__(self, path: Path, state: State) -> None:
        super().__init__(path, state)
        self._held: list[_Prompt] = []

    @staticmethod
    def claims(entry: Json) -> bool:
        """Whether only this client would write the line."""
        if entry.get("type") in _ENVELOPES:
            return isinstance(entry.get("payload"), dict)
        return entry == {"record_type": "state"} or _is_bare_header(entry)

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def finish(self) -> list[Message]:
        held, self._held = self._held, []
        return [self._said("user", *prompt) for prompt in held]

    def take(self, entry: Json) -> list[Message]:
        kind, time = word(entry.get("type")), moment(entry.get("timestamp"))
        payload = members(entry.get("payload"))
        if kind == "event_msg":
            return self._event(payload, time)
        if kind == "response_item":
            return self._item(payload, time)
        if kind == "session_meta":
            self._begin(payload)
        elif kind == "turn_context":
            self._enter(payload)
        elif _is_bare_header(entry):
            self._begin(entry)
            if time:
                self.state.clock, self.state.dated = to_micros(time), True
        elif kind not in _BOOKKEEPING and "record_type" not in entry:
            # Early versions wrote the model's view alone, with no envelope.
            return self._item(entry, time)
        return []

    def _begin(self, meta: Json) -> None:
        state, id = self.state, word(meta.get("id"))
        # A fork copies its parent's header after its own, and then its parent's turns.
        state.lineage = word(meta.get("forked_from_id")) or id
        state.recent.clear()
        if state.conversation is None:
            state.conversation = id
            if "subagent" in members(meta.get("source")):
                name = word(meta.get("agent_role")) or word(meta.get("agent_nickname"))
                state.subagent = f"subagent {name}" if name else "subagent"
            self._enter(meta)

    def _enter(self, context: Json) -> None:
        state = self.state
        state.model = word(context.get("model")) or state.model
        if folder := folder_in(context.get("cwd")):
            if state.folder is None:
                state.project = project_of(folder, self.path)
            state.folder = folder
        # Other ids are counters, which start again when a session is resumed.
        if (turn := word(context.get("turn_id"))) and turn != state.turn and UUID.fullmatch(turn):
            state.turn, state.count = turn, 0

    def _event(self, event: Json, time: datetime | None) -> list[Message]:
        kind, item = event.get("type"), members(event.get("item"))
        if kind == "task_started":
            self._enter(event)
        elif kind == "task_complete":
            self.state.recent.clear()
        elif kind == "user_message":
            return self._prompt(texts_in(event.get("message")), time, "e")
        elif kind == "agent_message":
            return self._reply(texts_in(event.get("message")), time, "e")
        elif kind == "item_completed" and item.get("type") == "UserMessage":
            return self._prompt(texts_in(item.get("content")), time, "c")
        elif kind == "item_completed" and item.get("type") == "AgentMessage":
            return self._reply(texts_in(item.get("content")), time, "c")
        return []

    def _item(self, item: Json, time: datetime | None) -> list[Message]:
        kind, role = word(item.get("type")), item.get("role")
        if kind == "message" or (kind is None and role):
            if role == "assistant":
                return self._reply(texts_in(item.get("content")), time, "i")
            if role == "user" and not self.state.has_prompt_events:
                return self._hold(texts_in(item.get("content")), time)
        elif kind and (kind in _WORK or kind.endswith(_TOOL_ENDINGS)):
            return [] if kind == "ghost_snapshot" else self.finish()
        else:
            self.left_out.unknown(kind)
        return []

    def _hold(self, texts: list[str], time: datetime | None) -> list[Message]:
        """Until the model answers, the person's view of this prompt may still follow."""
        released = self.finish() if len(self._held) >= _REMEMBERED else []
        if text := joined([_typed(text) for text in texts if not text.lstrip().startswith(_NOTICES)]):
            self._held.append(_Prompt(text, time, self.line))
        return released

    def _prompt(self, texts: list[str], time: datetime | None, view: str) -> list[Message]:
        if not (text := joined([_typed(text) for text in texts])):
            return []
        self._held, self.state.has_prompt_events = [], True
        return [] if self._is_twin("user", text, view) else [self._said("user", text, time)]

    def _reply(self, texts: list[str], time: datetime | None, view: str) -> list[Message]:
        messages = self.finish()
        # The person's view has an event for each block, where the model's has one item.
        texts = [text for block in texts if (text := _CITATIONS.removed_from(block).strip())]
        if text := joined([text for text in texts if not self._is_twin("assistant", text, view)]):
            messages.append(self._said("assistant", text, time))
        return messages

    def _is_twin(self, role: Role, text: str, view: str) -> bool:
        """The same words in another view are the same message. In the same view they were said again."""
        recent, key = self.state.recent, fingerprint(role, mark(text), len(text))[:12]
        views = recent.pop(key, "")
        is_twin = bool(views) and view not in views
        recent[key] = views + view if is_twin else view
        if len(recent) > _REMEMBERED:
            del recent[next(iter(recent))]
        return is_twin

    def _said(self, role: Role, text: str, time: datetime | None, line: int | None = None) -> Message:
        state = self.state
        state.count += 1
        id = fingerprint(state.turn or state.lineage or self.file_id, state.count, role, mark(text))
        return self.message(id, role, text, time, line=line, subagent=state.subagent)


def _is_bare_header(entry: Json) -> bool:
    return {"id", "timestamp", "instructions"} <= entry.keys() <= {"id", "timestamp", "instructions", "git"}


def _typed(text: str) -> str:
    if text.lstrip().startswith(_EDITOR_CONTEXT) and _REQUEST in text:
        text = text.partition(_REQUEST)[2]
    return _INJECTED.removed_from(text)
