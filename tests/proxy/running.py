"""A real `teamlore proxy` process, and the providers' own clients pointed at it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cached_property

import httpx2

from tests import forking

QUEUE = "We queue jobs in Redis."
QUESTION = {"role": "user", "content": "Which queue do jobs use?"}
PROVIDER_KEY = "provider-key-of-the-client"
CHAT, MESSAGES = "/v1/chat/completions", "/v1/messages"


class Proxying:
    def __init__(self, upstream, *arguments, env=None):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        command = ["proxy", "--upstream", upstream, "--port", "0", "--json", "--debug", *arguments]
        self.process = forking.popen(
            [sys.executable, "-m", "teamlore_cli", *command],
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env={**os.environ, **(env or {})},
        )
        started = json.loads(self.process.stdout.readline() or "{}")
        assert "url" in started, f"the proxy did not start: {started}\n{self.stderr}"
        self.url = started["url"]
        self.port = int(self.url.rpartition(":")[2])
        self.http = httpx2.Client(base_url=self.url, timeout=20, trust_env=False)

    @cached_property
    def openai(self):
        from openai import OpenAI

        return OpenAI(base_url=f"{self.url}/v1", api_key=PROVIDER_KEY, max_retries=0, http_client=self.http)

    @cached_property
    def anthropic(self):
        from anthropic import Anthropic

        return Anthropic(base_url=self.url, api_key=PROVIDER_KEY, max_retries=0, http_client=self.http)

    def ask(self, *messages, path=MESSAGES, **more):
        return self.http.post(path, json={"model": "small", "messages": messages or [QUESTION], **more})

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def close(self):
        self.process.kill()
        self.process.wait()
        for opened in (self.http, self.process.stdout, self._stderr):
            opened.close()


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)
