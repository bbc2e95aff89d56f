"""A SQLite store's files are damaged. Nothing may pass for whole that is not, and a backup must mend it."""

import os
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from faults import programs
from faults.checking import confirm, examine, fill, new_script
from faults.checks import memory, messages
from faults.clients import Sdk
from faults.findings import Kind
from faults.stores import Store
from faults.trial import Trial
from faults.workload import Script, mark_of

_PAGE = 4096
_DAMAGED = "damaged|not a database|has lost"


def run(trial: Trial) -> None:
    whole = trial.store()
    script = new_script(trial, whole)
    fill(trial, whole, script, trial.sized(15, 120))
    trial.run(whole, "backup", backup := trial.new_path("backup"))
    for harm, times in trial.some(_HARMS.items(), 3):
        for _ in range(trial.sized(1, times)):
            trial.doing = harm.__name__.strip("_").replace("_", " ")
            store, later = (
                trial.store(home=shutil.copytree(whole.home, trial.new_path("home"))),
                script.branch(),
            )
            _write_more(trial, store, later, crash=harm in (_log_overwritten, _log_cut_short))
            harm(store.file, trial.chance)
            trial.count("stores damaged")
            _use(trial, store, later, may_be_silent=harm is _page_overwritten)
            trial.run(store, "restore", backup, "--yes")
            examine(trial, store, script)


def _write_more(trial: Trial, store: Store, script: Script, *, crash: bool) -> None:
    """After a crash, these writes are in the log alone."""
    client = Sdk(trial, store, script.key)
    for _ in range(5):
        confirm(trial, script, client, script.draw("add"))
    if crash:
        client.process.kill()
    else:
        client.process.stop()


def _use(trial: Trial, store: Store, script: Script, *, may_be_silent: bool) -> None:
    """An answer is right, or refused, or comes with a warning. If any is not right, the doctor finds why.

    SQLite has no checksums, so a long text with a blank page in it `may_be_silent` until the doctor looks.
    """
    exporting = trial.start(store, "export", "--json")
    export = exporting.answer() or {}
    if is_harmed := "records" not in export:
        trial.refused(export or None, _DAMAGED)
    elif is_harmed := any(memory.check(script.writes, memory.Held(export))):
        if may_be_silent and any("\0" in row.get("text", "") for row in export["records"]):
            trial.count("damaged texts that were given out")
        else:
            trial.count("losses that came with a warning")
            trial.note(messages.check_message(exporting.errors, _DAMAGED))
    question = mark_of(script.writes[-1].texts[0])
    for command in trial.sized([], [("recall", question), ("inspect",)]):
        if "error" in (reply := trial.attempt(store, *command)):
            is_harmed = True
            trial.refused(reply, _DAMAGED)
    verdict = trial.start(store, program=programs.doctor_of_the_store).answer() or {}
    if verdict.get("status") == "ok":
        trial.expect(not is_harmed, "the doctor found nothing", Kind.UNCLEAR)
    else:
        trial.count("damage that the doctor found")
        trial.note(messages.check_message(verdict.get("detail", ""), _DAMAGED))
    if "error" in (reply := trial.attempt(store, "add", "Written after the damage.")):
        trial.refused(reply, _DAMAGED)


def _overwrite(file: Path, start: int, data: bytes) -> None:
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(data)


def _header_overwritten(file: Path, chance: random.Random) -> None:
    _overwrite(file, 0, chance.randbytes(100))


def _schema_overwritten(file: Path, chance: random.Random) -> None:
    content = file.read_bytes()
    _overwrite(file, content.index(b"CREATE TABLE contents") + chance.randrange(100), chance.randbytes(40))


def _page_overwritten(file: Path, chance: random.Random) -> None:
    page = chance.randrange(1, file.stat().st_size // _PAGE)
    _overwrite(file, page * _PAGE, chance.choice([bytes(_PAGE), chance.randbytes(_PAGE)]))


def _cut_short(file: Path, chance: random.Random) -> None:
    os.truncate(file, chance.randrange(1, file.stat().st_size - _PAGE))


def _emptied(file: Path, chance: random.Random) -> None:
    os.truncate(file, 0)


def _log_overwritten(file: Path, chance: random.Random) -> None:
    log = file.with_name(f"{file.name}-wal")
    _overwrite(log, chance.randrange(log.stat().st_size - 64), chance.randbytes(64))


def _log_cut_short(file: Path, chance: random.Random) -> None:
    log = file.with_name(f"{file.name}-wal")
    os.truncate(log, chance.randrange(log.stat().st_size))


_HARMS: dict[Callable[[Path, random.Random], None], int] = {
    _header_overwritten: 1,
    _schema_overwritten: 2,
    _page_overwritten: 25,
    _cut_short: 4,
    _emptied: 1,
    _log_overwritten: 4,
    _log_cut_short: 3,
}
