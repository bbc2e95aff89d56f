"""Teamlore as agents meet it: a stdio MCP server, and a crowd on one team server."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.compare.footprint import children_of, peak_megabytes
from benchmarks.compare.timing import Figures, summary
from benchmarks.crowd import crowd, fill
from benchmarks.datasets import Row
from benchmarks.stores import new_store
from benchmarks.workload import Store, Workload
from teamlore_cli.own_server import call, client_of


async def through_mcp(home: Path, questions: Sequence[str], records: Sequence[Row], starts: int) -> Figures:
    """With the official client, and a new server for each start. The last one also takes the calls."""
    spans: dict[str, list[float]] = {"tools": [], "answer": [], "recall": [], "add": []}

    def note(name: str, started: float) -> None:
        spans[name].append(1000 * (time.perf_counter() - started))

    for start in range(starts):
        others = set(children_of(os.getpid()))
        started = time.perf_counter()
        async with client_of("benchmark", {"TEAMLORE_HOME": str(home)}) as client:
            await client.list_tools()
            note("tools", started)
            await call(client, "memory_recall", query=questions[-1 - start])
            note("answer", started)
            if start < starts - 1:
                continue
            for question in questions:
                started = time.perf_counter()
                await call(client, "memory_recall", query=question)
                note("recall", started)
            for record in records:
                started = time.perf_counter()
                await call(client, "memory_add", text=record["text"], topic=record["topic"])
                note("add", started)
            await call(client, "memory_recall", query=questions[0])
            [server] = set(children_of(os.getpid())) - others
            megabytes = peak_megabytes(server)
    return {name: summary(some, len(some)) for name, some in spans.items()} | {"megabytes": megabytes}


def in_a_crowd(data: Path, size: int, seconds: float) -> Figures:
    """`benchmarks.crowd` as it runs by itself. Of its ways to call, the slower counts."""
    workload = Workload(data)
    with TemporaryDirectory() as folder, new_store(Path(folder), None) as url:
        fill(store := Store(Path(folder), url), workload, size)
        runs = crowd(store, workload, seconds).values()
    return {"p99": max(run.percentile(99) for run in runs), "errors": sum(run.errors.total() for run in runs)}
