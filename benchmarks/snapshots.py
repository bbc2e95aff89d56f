"""A restore's time, a snapshot's size, and a year of Turbo's allowance: `python -m benchmarks.snapshots`."""

import argparse
import json
import os
import platform
import random
import resource
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import linear_regression, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.workload import Workload
from teamlore import Admin, Memory
from teamlore.snapshots.backends.ans104 import signed_item
from teamlore.snapshots.signing import Signer

_SEED = 7
_AGENTS = ("planner", "builder", "reviewer", "tester", "operator")
_PASSPHRASE = "gravel otter lantern mosaic fjord pepper quartz"
_ALLOWANCE = 10 * 2**20
_RATES = (4, 25, 100, 200)
_PUSHES_A_DAY = 4
_DAYS = 14
"""Too few pushes for a folder to compact by itself, which Arweave never does."""


class Team(ExitStack):
    """Five agents on one store. They correct a record in twenty, and a person settles half the conflicts."""

    def __init__(self, home: Path, workload: Workload, records_a_day: int) -> None:
        super().__init__()
        self._workload, self._random = workload, random.Random(_SEED)
        self._now, self._gap = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=1) / records_a_day
        where = {"home": home, "clock": lambda: self._now}
        self.person = self.enter_context(Memory(background=False, **where))
        self._agents = [self.enter_context(Memory(agent=name, background=False, **where)) for name in _AGENTS]
        self.snapshots = self.enter_context(Admin(**where)).snapshots()
        self._written: list[tuple[Memory, str]] = []

    def write(self, records: int) -> None:
        pick = self._random
        for _ in range(records):
            self._now += self._gap * pick.uniform(0.5, 1.5)
            agent = pick.choice(self._agents)
            added = agent.add(**self._workload.record())
            self._written.append((agent, added.record_id))
            for conflict in added.conflicts:
                if conflict.status == "open" and pick.random() < 0.5:
                    self.person.resolve(
                        conflict.id, chosen_record_id=added.record_id, rationale="It is newer."
                    )
            if len(self._written) % 20 == 0:
                author, record_id = pick.choice(self._written)
                author.add(self._workload.record()["text"], corrects_record_id=record_id)


class Run(NamedTuple):
    output: bytes
    wall: float
    cpu: float


def command(home: Path, *arguments: str) -> Run:
    """The real command in a new process, with the default embedding model."""
    settings = {name: value for name, value in os.environ.items() if name != "TEAMLORE_EMBEDDING_MODEL"}
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-m", "teamlore_cli", *arguments],
        env=settings | {"TEAMLORE_HOME": str(home)},
        capture_output=True,
    )
    wall = time.perf_counter() - started
    if ran.returncode:
        sys.exit((ran.stdout + ran.stderr).decode())
    return Run(ran.stdout, wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def restores(scratch: Path, workload: Workload, size: int, runs: int) -> list[Table]:
    home, folder = scratch / "first", scratch / "shards"
    with Team(home, workload, records_a_day=100) as team:
        team.write(size)
        address = team.snapshots.init(str(folder)).address
    found = defaultdict(list, {"The first push": [command(home, "snapshot", "push")]})
    export = command(home, "export").output
    for run, question in enumerate(workload.questions[:runs]):
        again = scratch / f"again-{run}"
        restore = command(again, "snapshot", "restore", "--from", str(folder), f"--address={address}")
        recall = command(again, "recall", "--json", question)
        if not json.loads(recall.output)["items"]:
            sys.exit(f"The restored store has no answer to: {question}")
        if command(again, "export").output != export:
            sys.exit("The restored store's export differs.")
        found["teamlore snapshot restore"].append(restore)
        found["teamlore recall"].append(recall)
        found["Restore to first answer"].append(
            Run(b"", restore.wall + recall.wall, restore.cpu + recall.cpu)
        )

    document = json.loads(export)
    title = f"{size:,} records, {len(document['records']):,} versions, {len(document['conflicts'])} conflicts"
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    times = Table("Median seconds", "Wall", "CPU", "Runs", title=title, caption=machine)
    for name, made in found.items():
        wall, cpu = median(run.wall for run in made), median(run.cpu for run in made)
        times.add_row(name, f"{wall:.1f}", f"{cpu:.1f}", str(len(made)))

    shards = [file.stat().st_size for file in folder.rglob("*.shard")]
    sizes = Table("", "Bytes", "The shards' share")
    sizes.add_row(f"{len(shards)} shards", f"{sum(shards):,}")
    compact = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()
    for name, whole in {"teamlore export": export, "The same without white space": compact}.items():
        sizes.add_row(name, f"{len(whole):,}", f"{sum(shards) / len(whole):.1%}")
    return [times, sizes]


def bytes_a_year(scratch: Path, workload: Workload, rate: int) -> float:
    """Of ANS-104 items, which is what Turbo counts. Each push is packed alone, so the days scale."""
    folder, pushes = scratch / f"shards-{rate}", _DAYS * _PUSHES_A_DAY
    with Team(scratch / f"team-{rate}", workload, rate) as team:
        team.snapshots.init(str(folder))
        team.snapshots.push()
        once = _item_bytes(folder)
        for push in range(pushes):
            team.write((push + 1) * rate // _PUSHES_A_DAY - push * rate // _PUSHES_A_DAY)
            team.snapshots.push()
    return once + (_item_bytes(folder) - once) * 365 / _DAYS


def _item_bytes(folder: Path) -> int:
    tags, signer = {"App-Name": "Teamlore", "Content-Type": "application/octet-stream"}, Signer.new()
    files = folder.rglob("*.shard")
    return sum(len(signed_item(f.read_bytes(), tags | {"Shard": f.stem}, signer).raw) for f in files)


def allowance(scratch: Path, workload: Workload) -> Table:
    years = {rate: bytes_a_year(scratch, workload, rate) for rate in _RATES}
    line = linear_regression(list(years), list(years.values()))
    fitting = int((_ALLOWANCE - line.intercept) / line.slope)
    years[fitting] = bytes_a_year(scratch / "fitting", workload, fitting)
    table = Table("Records a day", "MiB a year", "Days in 10 MiB", title="A push every six hours")
    table.caption = f"{_DAYS} days, scaled. A straight line puts the limit near {fitting} a day"
    for rate, size in sorted(years.items()):
        table.add_row(str(rate), f"{size / 2**20:.1f}", f"{365 * _ALLOWANCE / size:,.0f}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of recall sets")
    parser.add_argument("--records", type=int, default=10_000, help="the size of the store")
    parser.add_argument("--runs", type=int, default=3, help="how many times to restore it")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TEAMLORE_")]:
        del os.environ[name]
    os.environ |= {"TEAMLORE_EMBEDDING_MODEL": "none", "TEAMLORE_PASSPHRASE": _PASSPHRASE}
    # The keys stay out of the keychain of whoever runs this.
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    workload = Workload(options.data)
    with TemporaryDirectory() as folder:
        Console().print(*restores(Path(folder), workload, options.records, options.runs))
        Console().print(allowance(Path(folder), workload))


if __name__ == "__main__":
    main()
