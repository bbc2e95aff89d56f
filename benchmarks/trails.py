"""Time trails between random records of a store of real text: `python -m benchmarks.trails`."""

import argparse
import os
import random
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.stores import add_postgres_option, new_store, server_for
from benchmarks.workload import Workload, timed
from teamlore import InspectResult, Memory

_SEED = 7
_PAIRS = 20
_CHAIN = 10
_LINKS = 500


def filled(memory: Memory, workload: Workload, size: int) -> dict[str, list[tuple[str, str]]]:
    """Pairs of each sort. Half of the records share one topic, which is the worst case for time."""
    chance = random.Random(_SEED)
    ids: list[str] = []
    for done in range(0, size, 1000):
        batch = [workload.record() for _ in range(min(1000, size - done))]
        for record in batch[::2]:
            record["topic"] = "general"
        ids += memory.import_records(batch).record_ids

    def linked_to(id: str) -> str:
        return memory.add(**workload.record(), links=[{"kind": "relates", "record_id": id}]).record_id

    chains = []
    for _ in range(_LINKS // _CHAIN):
        start = end = chance.choice(ids)
        for _ in range(_CHAIN):
            end = linked_to(end)
        chains.append((start, end))
    memory.reindex()
    memory.recall("warm up")
    return {
        f"{_CHAIN} links apart": chains[:_PAIRS],
        "In the largest topic": [(chance.choice(ids[::2]), chance.choice(ids[::2])) for _ in range(_PAIRS)],
        "In any two topics": [(chance.choice(ids[1::2]), chance.choice(ids[1::2])) for _ in range(_PAIRS)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of recall sets")
    parser.add_argument("--records", type=int, default=10_000, help="the size of the store")
    add_postgres_option(parser)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TEAMLORE_")]:
        del os.environ[name]
    table = Table("Two records", "p50 ms", "Slowest ms", "Found", "Met a limit", "Pairs")
    table.title = f"Trails among {options.records:,} records"
    with (
        TemporaryDirectory() as folder,
        server_for(options.postgres) as server,
        new_store(Path(folder), server) as url,
        Memory(home=Path(folder), database_url=url, agent="benchmark", background=False) as memory,
    ):

        def ask(start: str, end: str, results: list[InspectResult]) -> None:
            results.append(memory.inspect(start, trail_to=end))

        for name, pairs in filled(memory, Workload(options.data), options.records).items():
            results: list[InspectResult] = []
            spans = timed(partial(ask, *pair, results) for pair in pairs)
            found = sum(bool(result.trail) for result in results)
            cut = sum(any("its limit" in note for note in result.notes) for result in results)
            table.add_row(name, *(f"{n:,.0f}" for n in (median(spans), max(spans), found, cut, len(pairs))))
    Console().print(table)


if __name__ == "__main__":
    main()
