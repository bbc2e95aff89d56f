"""Many real processes on one store, and processes that die."""

import random
import subprocess
import sys
import time

import pytest
from sqlalchemy import select

from teamlore.settings import load_settings
from teamlore.store import tables
from teamlore.store.database import Database
from tests import forking

pytestmark = pytest.mark.usefixtures("backend")

TOGETHER = """
import sys, alembic.command, psycopg, teamlore.local
from teamlore import Memory
name = sys.argv[1]
print("ready", flush=True)
sys.stdin.readline()
with Memory(agent=name) as memory:
    for number in range(50):
        fact = {"fact_key": "leader", "fact_value": name} if number == 25 else {}
        print(memory.add(f"Note {number} by {name}", **fact).record_id)
"""

ENDLESS = """
import sys
from teamlore import Memory
memory = Memory(agent="writer")
for number in range(100_000):
    tag = f"{sys.argv[1]}-{number}"
    if number % 5:
        ids = [memory.add(f"Single {tag}", topic="singles").record_id]
    else:
        rows = [{"text": f"Row {row} of {tag}", "topic": tag} for row in range(20)]
        ids = memory.import_records(rows).record_ids
    sys.stdout.write(" ".join(ids) + "\\n")
    sys.stdout.flush()
"""


def python(program, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return forking.popen([sys.executable, "-c", program, *arguments], text=True, **pipes)


def test_eight_processes_open_a_new_store_together_and_lose_no_write(memory_of, new_store, monkeypatch):
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", new_store(migrated=False))
    person = memory_of()
    writers = [python(TOGETHER, f"agent-{number}") for number in range(8)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
    for writer in writers:
        writer.stdin.write("go\n")
        writer.stdin.flush()
    outputs = [writer.communicate(timeout=300) for writer in writers]

    assert [errors for _, errors in outputs] == [""] * 8
    confirmed = [id for ids, _ in outputs for id in ids.split()]
    assert len(confirmed) == 400
    assert sorted(version.record_id for version in person.export().records) == sorted(confirmed)
    [conflict] = person.conflicts("all")
    assert len(conflict.sides) == 8
    database = Database(load_settings().store_url)
    with database.read() as connection:
        numbers = list(connection.scalars(select(tables.events.c.seq).order_by(tables.events.c.seq)))
    database.close()
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_confirmed_write_is_durable_through_kill_9(person):
    chance = random.Random(9)
    confirmed = set()
    for round in range(3):
        writers = [python(ENDLESS, f"{round}-{number}") for number in range(2)]
        for writer in writers:
            confirmed.update(writer.stdout.readline().split())
        for writer in writers:
            time.sleep(chance.uniform(0.02, 0.2))
            writer.kill()
            confirmed.update(id for line in writer.stdout if line.endswith("\n") for id in line.split())
            assert writer.communicate()[1] == ""

    stored = person.export().records
    assert len(confirmed) >= 120
    assert confirmed <= {version.record_id for version in stored}
    topics = [version.topic for version in stored if version.topic != "singles"]
    assert {topics.count(topic) for topic in topics} == {20}
    database = Database(load_settings().store_url)
    assert database.problems() == []
    database.close()


def test_a_record_is_found_by_its_words_in_another_process_as_soon_as_its_write_returns(server, planner):
    reader = server("--agent", "builder")
    assert reader.call("memory_recall", query="zebra")["items"] == []

    record_id = planner.add("The zebra build is green.").record_id
    assert reader.call("memory_recall", query="zebra")["matched"] == 1
    planner.add("The okapi build is green.", corrects_record_id=record_id)
    assert [reader.call("memory_recall", query=word)["matched"] for word in ("zebra", "okapi")] == [0, 1]
    planner.forget(record_id)
    assert reader.call("memory_recall", query="okapi")["matched"] == 0
