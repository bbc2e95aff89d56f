"""What earning rewards adds to a recall: `python -m benchmarks.earning`."""

import argparse
import os
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.stores import add_postgres_option, new_store, server_for
from benchmarks.workload import Store, Workload, timed
from teamlore import Admin, Memory

_RECORDS = 3_000


def while_earning(store: Store, workload: Workload) -> dict[str, list[float]]:
    """The same recalls in two equal workspaces, one of them enrolled. Imported records would earn nothing."""
    where = {"home": store.home, "database_url": store.url}
    records, found = [workload.record() for _ in range(_RECORDS)], {}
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
    add_postgres_option(parser)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TEAMLORE_")]:
        del os.environ[name]
    with (
        TemporaryDirectory() as folder,
        server_for(options.postgres) as server,
        new_store(Path(folder), server) as url,
    ):
        found = while_earning(Store(Path(folder), url), Workload(options.data))

    table = Table("Milliseconds", "p50", "p99")
    for name, spans in found.items():
        table.add_row(name, f"{median(spans):,.1f}", f"{quantiles(spans, n=100)[-1]:,.1f}")
    Console().print(table)


if __name__ == "__main__":
    main()
