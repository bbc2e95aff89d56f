"""32 agents on one server, nine recalls to one add: `python -m benchmarks.crowd`.

Each agent has a key and a connection of its own, and sends its next call as soon as the last is answered.
The server's rate limits stay at their defaults, and a refusal counts as an error.
"""

import argparse
import asyncio
import json
import os
import platform
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import mcp_types
from prometheus_client.parser import text_string_to_metric_families
from pydantic.alias_generators import to_camel
from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.stores import add_postgres_option, new_store, server_for
from benchmarks.workload import Store, Workload
from teamlore import Admin, Memory
from tests.serving import Serving

AGENTS = 32
_CALLS_TO_AN_ADD = 10
_WARM_UP = 3.0
_PATIENCE = 60.0
_MCP_VERSION = "2026-07-28"


class Posted(NamedTuple):
    """A request, but for its host and its key."""

    path: str
    headers: dict[str, str]
    body: dict[str, Any]


Way = Callable[[str, dict[str, Any]], Posted]


def by_api(operation: str, arguments: dict[str, Any]) -> Posted:
    return Posted(f"/api/workspaces/-/memory/{operation}", {}, arguments)


def by_mcp(operation: str, arguments: dict[str, Any]) -> Posted:
    """In the protocol's current revision, which has no handshake."""
    tool = f"memory_{operation}"
    headers = {"MCP-Protocol-Version": _MCP_VERSION, "Mcp-Method": "tools/call", "Mcp-Name": tool}
    meta = {mcp_types.PROTOCOL_VERSION_META_KEY: _MCP_VERSION, mcp_types.CLIENT_CAPABILITIES_META_KEY: {}}
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    return Posted("/mcp", headers, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


WAYS: dict[str, Way] = {"HTTP API": by_api, "Remote MCP": by_mcp}


@dataclass
class Figures:
    """One run. The errors include those of its warm-up, and the rest does not."""

    seconds: float = 0.0
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: {"recall": [], "add": []})
    errors: Counter[str] = field(default_factory=Counter)
    with_notes_on_embedding: int = 0
    """Recalls that said that some records were matched by their words alone."""
    server_cpu_seconds: float | None = None
    """Of `teamlore serve` alone, not of PostgreSQL. Only Linux reports it."""

    @property
    def calls(self) -> int:
        return sum(map(len, self.milliseconds.values()))

    @property
    def calls_a_second(self) -> float:
        return self.calls / self.seconds

    def percentile(self, share: int, operation: str | None = None) -> float:
        """In milliseconds, of one operation or of both."""
        chosen = [ms for name, some in self.milliseconds.items() if operation in (None, name) for ms in some]
        return quantiles(chosen, n=100, method="inclusive")[share - 1]


class _Agent:
    """It speaks HTTP by itself: a client library would take much of the cores that the server needs."""

    def __init__(self, port: int, key: str) -> None:
        self._port = port
        self._headers = {
            "Host": f"127.0.0.1:{port}",
            "Authorization": f"Bearer {key}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def post(self, posted: Posted) -> tuple[int, dict[str, Any]]:
        """The status and the reply."""
        self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        body = json.dumps(posted.body).encode()
        headers = {**self._headers, **posted.headers, "Content-Length": len(body)}
        lines = [f"POST {posted.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        writer.write("\r\n".join([*lines, "", ""]).encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"\r\ncontent-length:")[2].split()[0])
        return int(head.split()[1]), json.loads(await reader.readexactly(length))

    def hang_up(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


def _outcome(status: int, reply: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """The error, if there was one, and the operation's result."""
    result = reply["result"].get("structuredContent", {}) if "result" in reply else reply
    if "error" in result:
        return str(result["error"]["code"]), result
    is_answer = status == 200 and ("items" in result or "recordId" in result)
    return None if is_answer else f"HTTP {status} without a result", result


def _calls(workload: Workload, place: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Agents start at different places, so that they neither ask the same nor add all at once."""
    start = place * len(workload.questions) // AGENTS
    questions = cycle(workload.questions[start:] + workload.questions[:start])
    for number in count(place):
        if number % _CALLS_TO_AN_ADD:
            yield "recall", {"query": next(questions)}
        else:
            yield "add", {to_camel(name): value for name, value in workload.record().items()}


async def _run(
    serving: Serving, keys: Sequence[str], workload: Workload, way: Way, seconds: float
) -> Figures:
    figures = Figures()
    start = time.perf_counter() + _WARM_UP

    async def work(place: int, agent: _Agent) -> None:
        for operation, arguments in _calls(workload, place):
            if (sent := time.perf_counter()) >= start + seconds:
                break
            try:
                async with asyncio.timeout(_PATIENCE):
                    error, result = _outcome(*await agent.post(way(operation, arguments)))
            except (OSError, EOFError) as failure:
                error, result = type(failure).__name__, {}
                agent.hang_up()
            if error:
                figures.errors[error] += 1
            elif sent >= start:
                figures.milliseconds[operation].append(1000 * (time.perf_counter() - sent))
                figures.with_notes_on_embedding += any("words only" in n for n in result.get("notes", ()))
        agent.hang_up()

    working = asyncio.gather(*(work(place, _Agent(serving.port, key)) for place, key in enumerate(keys)))
    await asyncio.sleep(_WARM_UP)
    before = await asyncio.to_thread(_cpu_seconds, serving)
    await working
    figures.seconds = time.perf_counter() - start
    if before is not None and (after := _cpu_seconds(serving)) is not None:
        figures.server_cpu_seconds = after - before
    return figures


def _cpu_seconds(serving: Serving) -> float | None:
    families = text_string_to_metric_families(serving.client().get("/metrics").text)
    return next(
        (family.samples[0].value for family in families if family.name == "process_cpu_seconds"), None
    )


def fill(store: Store, workload: Workload, size: int) -> None:
    """Import that many records, and embed them."""
    with Memory(home=store.home, database_url=store.url, agent="benchmark", background=False) as memory:
        for done in range(0, size, 1000):
            memory.import_records([workload.record() for _ in range(min(1000, size - done))])
        result = memory.reindex()
    if result.model is None:
        sys.exit(result.notes[0])


def crowd(store: Store, workload: Workload, seconds: float = 30.0) -> dict[str, Figures]:
    """Serve a filled store, and call it for that long in each of the `WAYS`."""
    with Admin(home=store.home, database_url=store.url) as admin:
        keys = [admin.create_agent(f"crowd-{number}").key or "" for number in range(AGENTS)]
    with closing(Serving(env=store.settings)) as serving:
        # The first recall loads the model and the index. The benchmark of speed times that.
        serving.client(keys[0]).post(by_api("recall", {}).path, json={"query": "warm up"}).raise_for_status()
        return {name: asyncio.run(_run(serving, keys, workload, way, seconds)) for name, way in WAYS.items()}


def table_of(found: dict[str, Figures]) -> Table:
    table = Table("", *found, caption=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    rows: dict[str, Callable[[Figures], object]] = {
        "Calls a second": lambda run: f"{run.calls_a_second:,.0f}",
        "p50, ms": lambda run: f"{run.percentile(50):,.0f}",
        "p99, ms": lambda run: f"{run.percentile(99):,.0f}",
        "p99 of recalls, ms": lambda run: f"{run.percentile(99, 'recall'):,.0f}",
        "p99 of adds, ms": lambda run: f"{run.percentile(99, 'add'):,.0f}",
        "Calls": lambda run: f"{run.calls:,}",
        "Errors": lambda run: ", ".join(f"{number} {name}" for name, number in run.errors.items()) or 0,
        "Recalls before all was embedded": lambda run: f"{run.with_notes_on_embedding:,}",
        "The server's CPU for a call, ms": lambda run: (
            f"{1000 * run.server_cpu_seconds / run.calls:.1f}" if run.server_cpu_seconds else ""
        ),
    }
    for name, figure in rows.items():
        table.add_row(name, *(str(figure(run)) for run in found.values()))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of recall sets")
    parser.add_argument("--records", type=int, default=10_000, help="the size of the store")
    parser.add_argument("--seconds", type=float, default=30, help="how long each way is measured")
    add_postgres_option(parser)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TEAMLORE_")]:
        del os.environ[name]
    workload = Workload(options.data)
    with (
        TemporaryDirectory() as folder,
        server_for(options.postgres) as server,
        new_store(Path(folder), server) as url,
    ):
        store = Store(Path(folder), url)
        fill(store, workload, options.records)
        table = table_of(crowd(store, workload, options.seconds))
    table.title = f"{AGENTS} agents, {options.records:,} records"
    Console().print(table)


if __name__ == "__main__":
    main()
