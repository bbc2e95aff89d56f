"""What encryption at rest costs: the same calls, in turn, on a plain store and on its encrypted copy."""

import argparse
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.workload import Workload, timed
from teamlore import Memory
from teamlore.backups.encryption import encrypt
from teamlore.settings import load_settings


def compare(plain: Memory, encrypted: Memory, workload: Workload) -> dict[str, dict[Memory, list[float]]]:
    found: dict[str, dict[Memory, list[float]]] = defaultdict(lambda: defaultdict(list))

    def on_both(name: str, call: Callable[..., object], *arguments: object, **options: object) -> None:
        for memory in (plain, encrypted):
            found[name][memory] += timed([partial(call, memory, *arguments, **options)])

    for question in workload.questions[:5]:
        plain.close()
        encrypted.close()
        on_both("Opening and a first recall", Memory.recall, question)
    for question in workload.questions:
        on_both("Recall", Memory.recall, question)
    doomed = [record.record_id for record in plain.inspect(max_items=5).records]
    for _ in workload.questions:
        on_both("Durable add", Memory.add, **workload.record())
    for record_id in doomed:
        on_both("Forget, with the files scrubbed", Memory.forget, record_id)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of recall sets")
    parser.add_argument("--records", type=int, default=10_000, help="the size of the store")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TEAMLORE_")]:
        del os.environ[name]
    os.environ["TEAMLORE_EMBEDDING_MODEL"] = "none"
    # The key stays out of the keychain of whoever runs this.
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    os.environ["TEAMLORE_STORE_KEY"] = os.urandom(32).hex()
    workload = Workload(options.data)
    with TemporaryDirectory() as folder:
        homes = Path(folder, "plain"), Path(folder, "encrypted")
        plain, encrypted = (Memory(home=home, agent="benchmark", background=False) for home in homes)
        with plain:
            for done in range(0, options.records, 1000):
                plain.import_records([workload.record() for _ in range(min(1000, options.records - done))])
        shutil.copytree(*homes)
        [converting] = timed([partial(encrypt, load_settings(home=homes[1]))])
        sizes = [(home / "teamlore.db").stat().st_size / 1e6 for home in homes]
        with plain, encrypted:
            found = compare(plain, encrypted, workload)

    table = Table("Median milliseconds", "Plain", "Encrypted", "Runs", title=f"{options.records:,} records")
    for name, spans in found.items():
        table.add_row(name, *(f"{median(spans[one]):,.1f}" for one in spans), str(len(spans[plain])))
    table.add_row("Encrypting the store", "", f"{converting:,.0f}", "1")
    table.add_row("Megabytes", *(f"{size:.1f}" for size in sizes))
    Console().print(table)


if __name__ == "__main__":
    main()
