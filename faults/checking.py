"""Carrying out a script, and having a store checked against it."""

import json
from collections.abc import Sequence
from pathlib import Path

from faults.checks import memory, tables
from faults.clients import Client, Sdk, new_key
from faults.findings import Kind, StuckError
from faults.stores import Store
from faults.trial import Trial, succeeded
from faults.workload import Script, Write, mark_of

_ASKED_FOR = 3


def new_script(trial: Trial, store: Store, agent: str = "writer") -> Script:
    return Script(new_key(trial, store, agent), trial.chance)


def confirm(trial: Trial, script: Script, client: Client, write: Write) -> None:
    """Send a write that nothing stands in the way of."""
    if not script.hear(write, reply := client.call(write.operation, write.arguments)):
        raise StuckError(f"A {write.kind} gave {reply}.\n{client.process.errors}")
    trial.count("writes confirmed")


def fill(trial: Trial, store: Store, script: Script, writes: int) -> None:
    """Make so many writes from a process that then ends."""
    client = Sdk(trial, store, script.key)
    for _ in range(writes):
        confirm(trial, script, client, script.draw())
    client.process.stop()


def import_file(trial: Trial, write: Write) -> Path:
    """A file for `teamlore import`, with the records of a bulk write."""
    file = trial.new_path("records").with_suffix(".jsonl")
    file.write_text("".join(json.dumps(row) + "\n" for row in write.arguments["records"]))
    return file


def retry(trial: Trial, script: Script, client: Client) -> None:
    """Send again whatever is in doubt, as a careful client does."""
    for write in script.unconfirmed():
        confirm(trial, script, client, write)
        trial.count("writes retried")


def examine(trial: Trial, store: Store, *scripts: Script) -> memory.Held:
    """Check the store against these scripts, which are all that wrote to it."""
    return examine_writes(trial, store, [write for script in scripts for write in script.writes])


def examine_writes(trial: Trial, store: Store, writes: Sequence[Write]) -> memory.Held:
    """A new process opens the store first, so that any recovery is the product's own."""
    reader = Sdk(trial, store)
    held = memory.Held(succeeded(reader.call("export", {})))
    for row in sorted(held.current, key=lambda row: row["createdAt"])[-_ASKED_FOR:]:
        # An overruled record follows its winner, and the default budget may have no room for both.
        reply = succeeded(reader.call("recall", {"query": mark_of(row["text"]), "maxCharacters": 60_000}))
        found = {ref["recordId"] for item in reply["items"] for ref in item["refs"]}
        missed = f"recall misses {row | {'text': row['text'][:40]}}, and gives {str(reply)[:1000]}"
        trial.expect(row["recordId"] in found, missed, Kind.HALF_APPLIED)
    trial.note(memory.check(writes, held))
    trial.note(memory.check_files(writes, store.files()))
    trial.note(tables.check(store))
    reader.process.stop()
    trial.count("stores checked")
    return held
