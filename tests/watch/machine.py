"""The transcripts of three clients under the test's HOME, and watchers of them."""

import json
import os
import re
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from teamlore import Memory
from teamlore.settings import load_settings
from teamlore.watching.sharing import Sharing
from teamlore.watching.state import State
from teamlore.watching.transcripts import ClientFolders
from teamlore.watching.watcher import Listener, Watcher
from tests import forking

START = datetime(2026, 2, 3, 10, tzinfo=UTC)


def id_of(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def line(entry):
    return json.dumps(entry, ensure_ascii=False) + "\n"


class Conversation:
    """`say` appends turns, the user's and the model's by turns."""

    def __init__(self, folder, name="one"):
        self.folder, self.id, self.turns = str(folder), id_of(type(self).__name__, str(folder), name), 0
        self.path = self.place()

    def say(self, *texts):
        return self.append("".join(map(self.next, texts)))

    def next(self, text):
        self.turns += 1
        at = (START + timedelta(seconds=self.turns)).isoformat()
        return self.turn("user" if self.turns % 2 else "assistant", text, at)

    def append(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data.encode() if isinstance(data, str) else data)
        return self


class ClaudeCode(Conversation):
    more = None

    def place(self):
        own = Path(os.environ.get("CLAUDE_CONFIG_DIR", Path.home() / ".claude"))
        return own / "projects" / re.sub("[^A-Za-z0-9]", "-", self.folder) / f"{self.id}.jsonl"

    def turn(self, role, text, at):
        entry = {"type": role, "uuid": id_of(self.path.name, self.turns, text), "sessionId": self.id}
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        return line(entry | {"cwd": self.folder, "timestamp": at, "message": message} | (self.more or {}))

    def subagent(self, agent):
        child = ClaudeCode(self.folder)
        child.id, child.more = self.id, {"isSidechain": True, "agentId": agent}
        child.path = self.path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"
        return child


class Codex(Conversation):
    def place(self):
        own = Path(os.environ.get("CODEX_HOME", Path.home() / ".codex"))
        return own / "sessions/2026/02/03" / f"rollout-2026-02-03T10-00-00-{self.id}.jsonl"

    def turn(self, role, text, at):
        part = {"type": "input_text" if role == "user" else "output_text", "text": text}
        entries = [
            *([("session_meta", {"id": self.id, "cwd": self.folder})] if self.turns == 1 else []),
            *([("turn_context", {"cwd": self.folder, "model": "gpt-5"})] if role == "user" else []),
            ("response_item", {"type": "message", "role": role, "content": [part]}),
            ("event_msg", {"type": "user_message" if role == "user" else "agent_message", "message": text}),
        ]
        return "".join(line({"timestamp": at, "type": kind, "payload": what}) for kind, what in entries)


class Cursor(Conversation):
    @property
    def project(self):
        own = Path(os.environ.get("CURSOR_DATA_DIR", Path.home() / ".cursor"))
        return own / "projects" / re.sub("[^A-Za-z0-9]+", "-", self.folder).strip("-")

    def place(self):
        return self.project / "agent-transcripts" / self.id / f"{self.id}.jsonl"

    def turn(self, role, text, at):
        text = f"<user_query>\n{text}\n</user_query>" if role == "user" else text
        return line({"role": role, "message": {"content": [{"type": "text", "text": text}]}})


class CursorText(Cursor):
    def place(self):
        return self.project / "agent-transcripts" / f"{self.id}.txt"

    def turn(self, role, text, at):
        return f"user:\n<user_query>\n{text}\n</user_query>\n\n" if role == "user" else f"{role}:\n{text}\n\n"


class Watching:
    """A watcher in this process. Its clock is `ahead` seconds fast, so that files are quiet at once."""

    def __init__(self, ahead=60, **settings):
        self.ahead, self.warnings, self.imported = ahead, [], 0
        self.memory, chosen = Memory(**settings), load_settings(**settings)
        self.state = State(chosen.home)
        self.sharing = Sharing(self.memory, chosen, self.state)
        listener = Listener(lambda *_: None, self._took, self.warnings.append)
        clients = ClientFolders.of(os.environ, Path.home())
        self.watcher = Watcher(
            self.memory, self.sharing, self.state, clients, listener, lambda: time.time() + self.ahead
        )

    def _took(self, count, path):
        self.imported += count

    def share(self, *folders):
        self.sharing.change(self.sharing.destination(), folders, ())
        return self

    def unshare(self, *folders):
        return self.sharing.change(self.sharing.known_destination(), (), folders)

    def round(self, **options):
        """How many messages it took in."""
        before = self.imported
        self.watcher.round(**options)
        return self.imported - before

    def close(self):
        self.memory.close()
        self.state.close()


def said(memory):
    """Every version of every live record, sorted."""
    return sorted(version.text for version in memory.export().records if not version.deleted_at)


class WatchProcess:
    """A real `teamlore watch`."""

    def __init__(self, log, *arguments, env=None):
        self._log = log
        with log.open("wb") as output:
            self.process = forking.popen(
                [sys.executable, "-m", "teamlore_cli", "watch", *arguments],
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def until(self, check):
        deadline = time.monotonic() + 120
        while not (found := check()):
            assert self.process.poll() is None, self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.05)
        return found

    def close(self):
        self.process.kill()
        self.process.wait()
