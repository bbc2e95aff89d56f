"""Time briefings, forgetting, the command line and earning: `python -m benchmarks.speed`.

Recalls, writes, imports and the MCP server are timed by `benchmarks.compare`.
"""

import argparse
import os
import platform
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER, read_datasets
from benchmarks.stores import add_postgres_option, megabytes_of, new_store, server_for
from teamlore import Admin, Memory

_SEED = 7
_CALLS = 300
_STARTS = 5
_EARNING_RECORDS = 3_000
_TYPES = ("fact", "decision", "result")
_AREAS = ("api", "auth", "billing", "cache", "db", "deploy", "queue", "search", "storage", "web")
_ASPECTS = ("backend", "limit", "owner", "port", "region", "timeout", "version")

Timings = dict[str, list[float]]


class Store(NamedTuple):
    home: Path
    url: str

    @property
    def settings(self) -> dict[str, str]:
        return {"TEAMLORE_HOME": str(self.home), "TEAMLORE_DATABASE_URL": self.url}


class Workload:
    """Distinct records of two real texts each, a fifth of them with a fact, and real questions."""

    def __init__(self, folder: Path) -> None:
        datasets = read_datasets(folder)
        self._random = random.Random(_SEED)
        self._texts = [record["text"] for dataset in datasets for record in dataset.records]
        self._made = 0
        asked = [question.question for dataset in datasets for question in dataset.questions]
        self.questions = self._random.sample(asked, min(_CALLS, len(asked)))

    def record(self) -> dict[str, Any]:
        self._made += 1
        choice = self._random.choice
        record = {
            "text": f"{choice(self._texts)} {choice(self._texts)[:80]}",
            "topic": f"{choice(_AREAS)}-{self._made % 20}",
            "type": choice(_TYPES),
            "source": f"note-{self._made}",
        }
        if self._made % 5 == 0:
            key = f"{choice(_AREAS)}.service{self._random.randrange(200)}.{choice(_ASPECTS)}"
            record |= {"fact_key": key, "fact_value": choice("ab")}
        return record


def timed(calls: Iterable[Callable[[], object]]) -> list[float]:
    """Milliseconds for each call."""
    spans = []
    for one in calls:
        started = time.perf_counter()
        one()
        spans.append(1000 * (time.perf_counter() - started))
    return spans


def through_the_sdk(store: Store, workload: Workload, size: int) -> Timings:
    """Fills the store first."""
    with Memory(home=store.home, database_url=store.url, agent="benchmark", background=False) as memory:
        for done in range(0, size, 1000):
            memory.import_records([workload.record() for _ in range(min(1000, size - done))])
        result = memory.reindex()
        if result.model is None:
            sys.exit(result.notes[0])
        memory.recall("warm up")
        found = {"Briefing": timed([memory.recall] * 20)}
        doomed = [record.record_id for record in memory.inspect(max_items=3).records]
        found["Forget, with SQLite's files scrubbed"] = timed(partial(memory.forget, id) for id in doomed)
        memory.reindex()
    return found


def through_the_command(store: Store, workload: Workload) -> Timings:
    command = [sys.executable, "-m", "teamlore_cli", "recall", "--json"]
    run = partial(subprocess.run, check=True, capture_output=True, env=os.environ | store.settings)
    return {
        "teamlore recall, whole": timed(partial(run, [*command, q]) for q in workload.questions[:_STARTS])
    }


def while_earning(store: Store, workload: Workload) -> Timings:
    """The same recalls in two equal workspaces, one of them enrolled. Imported records would earn nothing."""
    where = {"home": store.home, "database_url": store.url}
    records, found = [workload.record() for _ in range(_EARNING_RECORDS)], {}
    for workspace in ("not enrolled", "enrolled"):
        name = workspace.replace(" ", "-")
        with Admin(workspace=name, **where) as admin:
            admin.create_workspace(name)
            admin.enrol(workspace == "enrolled")
            with Memory(workspace=name, agent="writer", background=False, **where) as writer:
                for record in records:
                    writer.add(**record)
                writer.reindex()
            with Memory(workspace=name, agent="reader", background=True, **where) as reader:
                reader.recall("warm up")
                spans = timed(partial(reader.recall, question) for question in 3 * workload.questions)
            earned = admin.rewards().memory.units
        found[f"Recall among {len(records):,}, {workspace}: {earned:,} credits"] = spans
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of recall sets")
    parser.add_argument("--records", type=int, default=10_000, help="the size of the store")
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
        found = through_the_sdk(store, workload, options.records)
        megabytes = megabytes_of(url)
        found |= through_the_command(store, workload)
        found |= while_earning(store, workload)

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    table = Table("Milliseconds", "p50", "p99", "Runs", caption=machine)
    table.title = f"{options.records:,} records, {megabytes:.0f} MB"
    for name, spans in found.items():
        tail = f"{quantiles(spans, n=100)[-1]:,.1f}" if len(spans) >= 100 else ""
        table.add_row(name, f"{median(spans):,.1f}", tail, str(len(spans)))
    Console().print(table)


if __name__ == "__main__":
    main()
