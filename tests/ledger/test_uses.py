"""The counts of what agents recall."""

import time
from contextlib import closing

import pytest
from sqlalchemy import select

from teamlore.access.members import member_id
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.ledger import uses
from teamlore.settings import load_settings
from teamlore.store import tables
from teamlore.store.database import Database

BUILDER, PLANNER = member_id("agent", "builder"), member_id("agent", "planner")


@pytest.fixture
def database(backend):
    with closing(Database(load_settings().store_url)) as opened:
        yield opened


def counts(database):
    used = select(tables.records.c.id, tables.uses.c.agent_id, tables.uses.c["count"])
    days = select(tables.recall_days.c.agent_id, tables.recall_days.c["count"]).order_by("day", "agent_id")
    with database.read() as connection:
        return (
            [tuple(row) for row in connection.execute(used.join_from(tables.uses, tables.records))],
            [tuple(row) for row in connection.execute(days)],
        )


def test_only_anothers_record_in_the_answer_to_an_agents_question_is_a_use(
    database, planner, builder, person, clock
):
    zebra = planner.add("Zebras graze at dawn.").record_id
    planner.add("Invoices are sent monthly.")

    builder.recall("zebras")
    builder.recall()
    builder.close()
    clock.advance(days=1)
    builder.recall("zebras")
    clock.advance(days=1)
    planner.recall("zebras")
    person.recall("zebras")
    for memory in (planner, builder, person):
        memory.close()

    assert counts(database) == ([(zebra, BUILDER, 2)], [(BUILDER, 2), (BUILDER, 1), (PLANNER, 1)])


def test_a_recall_does_not_wait_for_a_busy_store_and_its_count_follows_by_itself(database, planner, builder):
    zebra = planner.add("Zebras graze at dawn.").record_id
    builder.open()

    with database.write() as (connection, _):
        connection.execute(select(tables.workspaces).with_for_update())
        assert builder.recall("zebras").matched == 1
        # Long enough for the first attempt to give up.
        time.sleep(3.5)

    deadline = time.monotonic() + 60
    while counts(database) != ([(zebra, BUILDER, 1)], [(BUILDER, 1)]):
        assert time.monotonic() < deadline, counts(database)
        time.sleep(0.1)


def test_counts_for_a_workspace_that_was_deleted_are_dropped(database, memory_of, admin):
    writer, reader = memory_of("planner"), memory_of("builder", background=False)
    writer.add("Zebras graze at dawn.")
    reader.recall("zebras")

    admin.delete_workspace("default")
    reader.close()

    assert counts(database) == ([], [])


def test_many_counts_are_written_in_parts_and_none_twice_when_one_part_fails(
    database, planner, memory_of, monkeypatch
):
    monkeypatch.setattr(uses, "_RECORDS_A_WRITE", 2)
    ids = planner.import_records({"text": f"Zebra {number} grazes."} for number in range(5)).record_ids
    parts = []

    def fail_once(connection, workspace_id, pks, readings):
        parts.append(len(pks))
        if len(parts) == 2:
            raise TeamloreError(ErrorCode.UNAVAILABLE, "The disk is full.")

    monkeypatch.setattr(uses, "grant_credits", fail_once)
    assert len(memory_of("builder").recall("zebra").items) == 5

    deadline = time.monotonic() + 60
    while len(counts(database)[0]) < 5:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    used, days = counts(database)
    assert (sorted(used), days) == ([(id, BUILDER, 1) for id in sorted(ids)], [(BUILDER, 1)])
    assert parts == [2, 2, 2, 1]
