"""A real `teamlore serve` process on a free loopback port, and the people and agents who call it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests import forking

PASSWORD = "correct horse battery"
SECRET_KEY = "a secret for the tests alone"
UNLIMITED = {
    f"TEAMLORE_RATE_LIMIT_{kind}": "none" for kind in ("SIGN_IN", "ADDRESS", "WRITES", "BULK", "PUBLIC")
}


class Serving:
    """It serves the store that the environment names. `env` adds variables."""

    def __init__(self, *arguments, env=None, port=0):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._clients = []
        self.process = forking.popen(
            [sys.executable, "-m", "teamlore_cli", "serve", "--port", str(port), "--json", *arguments],
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env={**os.environ, **(env or {})},
        )
        started = json.loads(self.process.stdout.readline() or "{}")
        assert "url" in started, f"the server did not start: {started}\n{self.stderr}"
        self.url, self.setup_link = started["url"], started.get("setupLink")
        self.port = int(self.url.rpartition(":")[2])

    def client(self, key=None):
        """An HTTP client with an agent's key, or nobody's."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._clients.append(httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False))
        return self._clients[-1]

    def sign_in(self, email, password=PASSWORD):
        """A client with a person's cookie and CSRF header."""
        return self._session("sign-in", email=email, password=password)

    def accept(self, link, email=None, password=PASSWORD):
        """The same, by following a one-time link."""
        return self._session("accept", token=link.rpartition("/")[2], email=email, password=password)

    def _session(self, route, **body):
        client = self.client()
        response = client.post(f"/api/auth/{route}", json=body)
        assert response.status_code == 200, response.text
        client.headers["X-CSRF-Token"] = response.json()["csrfToken"]
        return client

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    @property
    def log(self):
        return [json.loads(line) for line in self.stderr.splitlines()]

    def stop(self):
        """Asks it to stop, and returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def close(self):
        self.process.kill()
        self.process.wait()
        for opened in (*self._clients, self.process.stdout, self._stderr):
            opened.close()


class HttpMcp:
    """The official Python client at `/mcp`, for tests that are not asynchronous."""

    def __init__(self, url, key, **options):
        @asynccontextmanager
        async def connected():
            headers = {"Authorization": f"Bearer {key}"}
            async with (
                httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
                Client(streamable_http_client(url, http_client=http), **options) as client,
            ):
                yield client

        self._open = ExitStack()
        self._portal = self._open.enter_context(start_blocking_portal())
        self._client = self._open.enter_context(self._portal.wrap_async_context_manager(connected()))

    def call(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error == ("error" in result.structured_content)
        return result.structured_content

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.close()
