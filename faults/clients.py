"""An agent's three ways in. A call gives the result, the error, or None if no answer came."""

import json
from collections.abc import Callable
from typing import Protocol

import httpx2

from faults import programs
from faults.findings import Json, StuckError
from faults.processes import PATIENCE, Process, until
from faults.stores import Store
from faults.trial import Trial


class Client(Protocol):
    process: Process

    def call(self, operation: str, arguments: Json) -> Json | None: ...


class Sdk:
    """With no key it is the administrator, or whom the variables name."""

    def __init__(self, trial: Trial, store: Store, key: str = "", **variables: str) -> None:
        env = {"TEAMLORE_API_KEY": key, **variables}
        self.process = trial.start(store, env=env, program=programs.sdk, piped=True)

    def call(self, operation: str, arguments: Json) -> Json | None:
        return self.process.ask([operation, arguments])


class Mcp:
    def __init__(self, trial: Trial, store: Store, key: str) -> None:
        self.process = trial.start(store, "mcp", env={"TEAMLORE_API_KEY": key}, piped=True)
        self._last_id = 0
        client = {"name": "faults", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.process.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call(self, operation: str, arguments: Json) -> Json | None:
        tool = "usage_report" if operation == "usage" else f"memory_{operation}"
        reply = self._ask("tools/call", {"name": tool, "arguments": arguments})
        return reply["result"]["structuredContent"] if reply and "result" in reply else reply

    def _ask(self, method: str, params: Json) -> Json | None:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        return self.process.ask(request)


class Server:
    """`teamlore serve` on a free port."""

    def __init__(self, trial: Trial, store: Store) -> None:
        self.process = process = trial.start(store, "serve", "--port", 0, "--json")
        until(lambda: process.output.endswith("\n") or process.code is not None, "the server started")
        if "url" not in (started := json.loads(process.output or "{}")):
            raise StuckError(f"The server did not start: {started}\n{process.errors}")
        self.url = started["url"]
        self.http = trial.enter_context(
            httpx2.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=False)
        )


class Http:
    """It retries nothing, so that each failure is seen."""

    def __init__(self, server: Server, key: str) -> None:
        self.server, self.process, self._key = server, server.process, key

    def call(self, operation: str, arguments: Json) -> Json | None:
        return self.post(operation, json.dumps(arguments).encode())

    def post(self, operation: str, body: bytes) -> Json | None:
        route = "usage" if operation == "usage" else f"memory/{operation}"
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        try:
            response = self.server.http.post(f"/api/workspaces/-/{route}", content=body, headers=headers)
        except httpx2.TransportError:
            return None
        return dict(response.json())


INTERFACES: dict[str, Callable[[Trial, Store, str], Client]] = {
    "SDK": Sdk,
    "MCP": Mcp,
    "server": lambda trial, store, key: Http(Server(trial, store), key),
}


def new_key(trial: Trial, store: Store, name: str, workspace: str = "default") -> str:
    """That of an agent who may do all that the workload does."""
    rights = ("--role", "lead", "--grant", "resolve", "--workspace", workspace)
    return str(trial.run(store, "agent", "create", name, *rights)["key"])
