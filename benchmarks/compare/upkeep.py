"""Teamlore's other operations, and the commands that start a process, as its store grows."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.compare.processes import StepError
from benchmarks.compare.systems import Place
from benchmarks.compare.timing import Figures, time_each
from benchmarks.datasets import Row
from teamlore import Memory

_FEW = 3
_SOME = 20


def upkeep(place: Place, questions: Sequence[str], records: Sequence[Row], cap: float) -> Figures:
    """It writes to the store."""
    figures = {
        "command": time_each(lambda query: _command(place, "recall", "--json", query), questions[:_FEW], cap)
    }
    with Memory(
        home=place.folder, database_url=place.database_url, agent="benchmark", background=False
    ) as own:
        own.recall()
        figures["briefing"] = time_each(lambda _: own.recall(), range(_SOME), cap)
        figures["overview"] = time_each(lambda _: own.inspect(), range(_FEW), cap)
        figures["add"] = time_each(lambda row: own.add(row["text"], topic=row["topic"]), records, cap)
    with Memory(home=place.folder, database_url=place.database_url, background=False) as administrator:
        # Of the load, and not just written, so that they lie among the store's other rows.
        items = administrator.recall(questions[0], max_items=_SOME + _FEW, max_characters=60_000).items
        ids = [item.refs[0].record_id for item in items]
        figures["forget"] = time_each(administrator.forget, ids[:_FEW], cap)
        figures["correction"] = time_each(
            lambda pair: administrator.add(f"Now: {pair[1]['text']}", corrects_record_id=pair[0]),
            list(zip(ids[_FEW:], records, strict=False)),
            cap,
        )
    with TemporaryDirectory(dir=place.folder.parent) as folder:
        figures["backup"] = time_each(lambda file: _command(place, "backup", file), [f"{folder}/backup"], cap)
    return figures


def move(source: Place, target: Place) -> float:
    """Seconds to fill PostgreSQL from a copy of a SQLite store, which is the quickest way."""
    target.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.folder.parent) as folder:
        shutil.copytree(source.folder, folder, dirs_exist_ok=True)
        started = time.perf_counter()
        _command(Place(Path(folder)), "move", target.database_url or "")
        return time.perf_counter() - started


def _command(place: Place, *arguments: str) -> None:
    settings = {"TEAMLORE_HOME": str(place.folder)}
    if place.database_url:
        settings["TEAMLORE_DATABASE_URL"] = place.database_url
    done = subprocess.run(
        [sys.executable, "-m", "teamlore_cli", *arguments],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise StepError(f"teamlore {arguments[0]}: {' '.join((done.stderr or done.stdout).split())[:200]}")
