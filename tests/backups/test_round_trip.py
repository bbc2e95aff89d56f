"""Every row comes back, on either database, while others use the store."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from teamlore.backups import restore as restoring
from teamlore.store import tables
from tests.backups.stores import as_store, assert_logs_are_whole, fill, opened, rows, said
from tests.memory.replies import state, texts
from tests.serving import Serving


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_every_table_comes_back_in_either_database(
    backend, target, request, clock, backed_up, restored, file, tmp_path, memory_of
):
    key, _ = fill(clock)
    written = backed_up()
    before = rows()
    assert [name for name, held in before.items() if not held] == [], "add a row for it to stores.fill"
    counts = {"workspaces": 2, "records": 4, "agents": 2, "people": 2, "earnings": len(before["earnings"])}
    assert written.holds.to_dict() == counts
    assert rows(as_store(file, tmp_path)) == before

    url = f"sqlite:///{tmp_path / 'new' / 'teamlore.db'}"
    if target == "postgresql":
        url = request.getfixturevalue("postgres").new_database(migrated=False)
    untouched = file.read_bytes()
    assert restored(url=url, confirm=pytest.fail).holds == written.holds
    assert rows(url) == before
    assert file.read_bytes() == untouched
    assert list(file.parent.iterdir()) == [file]

    # Each of these takes a new key from a table that numbers its own rows.
    scout = memory_of(api_key=key, database_url=url)
    state(memory_of("b", database_url=url), "eu", key="region", topic="region")
    assert state(scout, "us", key="region", topic="region", idempotency_key="new").conflicts
    assert scout.merge("region").blocks
    assert scout.call("usage", {"reports": [{"generationId": "gen-2"}]})["accepted"] == 1
    assert "The queue runs on Redis." in texts(scout.recall("queue Redis"))


def test_restoring_over_the_same_store_undoes_only_what_came_later(
    backend, clock, backed_up, restored, memory_of
):
    fill(clock)
    backed_up()
    before = rows()
    person = memory_of()
    person.add("Later.", corrects_record_id=person.add("Late.").record_id)
    person.add("Changed.", corrects_record_id=person.recall("queue Redis").items[0].refs[0].record_id)
    person.resolve(state(person, "NATS").conflicts[0].id, outcome="neither", rationale="Wait.")

    result = restored()
    assert result.discarded.to_dict() == {"records": 2, "corrections": 1, "resolutions": 1}
    assert (any(result.kept.to_dict().values()), result.notes) == (False, [])
    assert rows() == before


def test_a_backup_is_of_one_moment_while_agents_write(backend, memory_of, backed_up, file, tmp_path):
    stop, confirmed = threading.Event(), []

    def write(memory, name):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            confirmed.append(state(memory, f"{name} {number}", key=f"key {number}").record_id)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, memory_of(name), name) for name in ("planner", "builder")]
        try:
            while len(confirmed) < 20 and not any(writer.done() for writer in writers):
                stop.wait(0.01)
            earlier = set(confirmed)
            written = backed_up()
        finally:
            stop.set()
    assert [writer.result() for writer in writers] == [None, None]
    url = as_store(file, tmp_path)
    held = rows(url)
    ids = {record["id"] for record in held["records"]}
    assert earlier <= ids
    assert ids == {event["subject_id"] for event in held["events"] if event["kind"] == "record.added"}
    assert written.holds.records == len(ids) == len(held["contents"])
    assert_logs_are_whole(url)


def test_a_restore_gives_new_epochs_and_a_new_origin(backend, planner, backed_up, restored):
    def epoch():
        with opened() as database, database.read() as connection:
            return connection.scalar(select(tables.workspaces.c.epoch))

    planner.add("Kept.")
    backed_up()
    epochs, origins = {epoch()}, {event["origin_id"] for event in rows()["events"]}
    for _ in range(2):
        restored()
        planner.add("Written after.")
        epochs.add(epoch())
        origins.add(max(rows()["events"], key=lambda event: event["seq"])["origin_id"])
    assert len(epochs) == len(origins) == 3


def test_a_write_that_waited_for_a_restore_lands_after_it(backend, planner, backed_up, restored, monkeypatch):
    planner.add("Kept.")
    backed_up()
    planner.add("Discarded.")
    [old_origin] = {event["origin_id"] for event in rows()["events"]}
    replace_rows, waiting = restoring.replace_rows, []

    def with_a_writer_waiting(source, target):
        waiting.append(pool.submit(planner.add, "Waited."))
        with pytest.raises(TimeoutError):
            waiting[0].result(0.3)
        replace_rows(source, target)

    monkeypatch.setattr(restoring, "replace_rows", with_a_writer_waiting)
    with ThreadPoolExecutor() as pool:
        restored()
    id = waiting[0].result().record_id
    assert said(planner) == ["Kept.", "Waited."]
    assert [event["origin_id"] != old_origin for event in rows()["events"] if event["subject_id"] == id] == [
        True
    ]
    assert_logs_are_whole()


def test_a_restore_that_fails_at_its_end_changes_nothing(
    backend, clock, planner, backed_up, restored, monkeypatch
):
    planner.add("Old.")
    backed_up()
    for number in range(3):
        planner.add(f"New {number}.")
    before = rows()

    def fail(connection):
        raise OSError("The power went.")

    monkeypatch.setattr(restoring, "mark_for_scrub", fail)
    with pytest.raises(OSError, match="power"):
        restored()
    assert rows() == before
    assert not planner.add("Still numbered aright.").replayed


def test_a_running_server_answers_from_the_restored_store(backend, admin, cli, file):
    key = admin.create_agent("scout").key
    server = Serving()
    try:
        client = server.client(key)

        def call(operation, **arguments):
            response = client.post(f"/api/workspaces/default/memory/{operation}", json=arguments)
            assert response.status_code == 200, response.text
            return response.json()

        def recalled(query):
            return sorted(item["text"] for item in call("recall", query=query)["items"])

        call("add", text="The cache is Redis.")
        secret = call("add", text="The cache key is zebrafinch.")["recordId"]
        cli("backup", file)
        call("add", text="The cache is Valkey.")
        call("forget", recordId=secret)
        assert recalled("cache") == ["The cache is Redis.", "The cache is Valkey."]

        cli("restore", file, "--yes")
        # It takes the row's key and the event's number that the discarded record had.
        call("add", text="Deploys are on Tuesdays.")
        assert recalled("cache") == ["The cache is Redis."]
        assert recalled("Valkey") == []
        assert recalled("deploys") == ["Deploys are on Tuesdays."]
    finally:
        server.close()
