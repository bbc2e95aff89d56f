"""A real `teamlore mcp` process, spoken to line by line, for what a polite client would never send."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading

from tests import forking

_PATIENCE = 120


class Wire:
    def __init__(self, *arguments, env=None, client="wire-client"):
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = forking.popen(
            [sys.executable, "-m", "teamlore_cli", "mcp", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env={**os.environ, **(env or {})},
        )
        self.lines = []
        self._unread = queue.SimpleQueue()
        self._replies = {}
        self._last_id = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": client, "version": "1"},
        }
        self.greeting = self.reply_to(self.send("initialize", hello))["result"]
        self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line)
            self._unread.put(line)
        self._unread.put(None)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, params=None, *, escaped=False):
        """Sends without waiting, and returns the id. Unless `escaped`, text goes as raw bytes."""
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params or {}}
        self.write(json.dumps(request, ensure_ascii=escaped).encode("utf-8", "surrogateescape"))
        return self._last_id

    def reply_to(self, id):
        while id not in self._replies:
            line = self._unread.get(timeout=_PATIENCE)
            assert line is not None, f"the server ended without answering {id}\n{self.stderr}"
            message = json.loads(line)
            self._replies[message.get("id")] = message
        return self._replies[id]

    def start(self, tool, escaped=False, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments}, escaped=escaped)

    def result_of(self, id):
        """The tool's JSON, after checking that its two forms agree and that a refusal is flagged."""
        result = self.reply_to(id)["result"]
        [block] = result["content"]
        assert json.loads(block["text"]) == result["structuredContent"]
        assert result.get("isError", False) == ("error" in result["structuredContent"])
        return result["structuredContent"]

    def call(self, tool, **arguments):
        return self.result_of(self.start(tool, **arguments))

    def tools(self):
        return self.reply_to(self.send("tools/list"))["result"]["tools"]

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def end(self):
        """Closes the input, as a client does, and returns the exit code."""
        self.process.stdin.close()
        code = self.process.wait(_PATIENCE)
        self._reader.join()
        return code

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()

    def close(self):
        self.kill()
        for stream in (self.process.stdin, self.process.stdout, self._stderr):
            stream.close()
