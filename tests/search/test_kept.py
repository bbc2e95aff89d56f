"""The index that a SQLite store keeps for a quick start answers as the rows do, and forgets with them."""

import random
from contextlib import closing

import pytest
from sqlalchemy import delete, select, update

from teamlore.search import kept, loading, postings, service
from teamlore.search.segment import Segment
from teamlore.store.copying import replace_rows
from teamlore.store.database import Database
from teamlore.store.tables import index_segments, workspaces
from tests.search.corpus import QUESTIONS, fill, some_records

SIZE = 16
EVERY_TYPE = ["fact", "decision", "result", "message"]


@pytest.fixture(autouse=True)
def small_segments(monkeypatch, word_model):
    monkeypatch.setattr(kept, "SEGMENT", SIZE)
    monkeypatch.setattr(service, "SEGMENT", SIZE)
    monkeypatch.setattr(postings, "_FULL", 300)


@pytest.fixture
def rows_read(monkeypatch):
    """The keys of the versions that were read from their rows."""
    keys, entries_with = [], loading.entries_with
    monkeypatch.setattr(loading, "entries_with", lambda c, some: keys.extend(some) or entries_with(c, some))
    return keys


def segments(database):
    with database.read() as connection:
        return connection.execute(select(index_segments).order_by(index_segments.c.through)).all()


def answers(memory, **arguments):
    asked = [{"query": query} for query in [*QUESTIONS, None]]
    asked += [{"query": "cache queue", **only} for only in ({"tags": ["red"]}, {"author": "Ann Lee"})]
    return [memory.recall(types=EVERY_TYPE, **one, **arguments).to_dict() for one in asked]


def notes(count, word="note"):
    return [{"text": f"{word} number{number}x"} for number in range(count)]


def test_a_new_process_answers_from_segments_as_from_rows(
    database, memory_of, planner, builder, clock, monkeypatch
):
    with monkeypatch.context() as patched:
        # So the segments are made before the corrections, forgets and expiries that `fill` ends with.
        add = planner.add
        patched.setattr(planner, "add", lambda *text, **fields: planner.reindex() and add(*text, **fields))
        earlier = fill([planner, builder], clock, 60)
    planner.import_records(some_records(random.Random(1), 20))
    planner.reindex()
    monkeypatch.setattr(type(clock), "__call__", lambda self: self.now)
    assert len(segments(database)) >= 9

    def everything():
        readers = [memory_of(name, background=False) for name in ("planner", "builder", None)]
        return [answers(reader, as_of=moment) for reader in readers for moment in (None, earlier)]

    from_segments = everything()
    with database.write() as (connection, _):
        connection.execute(delete(index_segments))
    monkeypatch.setattr(kept.KeptSegments, "complete", lambda *_: None)
    assert everything() == from_segments
    assert segments(database) == []


def test_a_correction_after_a_segment_was_made_holds(database, memory_of, planner):
    record = planner.add("The cache is shared").record_id
    planner.import_records(notes(2 * SIZE))
    planner.reindex()
    before = segments(database)

    planner.add("The cache is mine", corrects_record_id=record, scope="private")

    assert segments(database) == before != []
    assert memory_of("builder").recall("cache").items == []
    assert [item.text for item in memory_of("planner").recall("cache").items] == ["The cache is mine"]


def test_a_start_reads_only_the_rows_that_are_in_no_segment(memory_of, planner, rows_read):
    planner.import_records(notes(3 * SIZE + 5))
    assert memory_of("first", background=False).recall("note").matched == 3 * SIZE + 5
    rows_read.clear()

    assert memory_of("second", background=False).recall("note").matched == 3 * SIZE + 5
    assert len(rows_read) == 5


def test_a_forget_takes_its_words_out_of_the_segments_and_the_files(database, home, memory_of, planner):
    planner.import_records(notes(SIZE + 3))
    secret = planner.add("zqvermilionq").record_id
    planner.import_records(notes(2 * SIZE, "later"))
    planner.reindex()
    first, middle, last = segments(database)
    assert b"zqvermilionq" in middle.data

    planner.forget(secret)

    assert segments(database) == [first, last]
    assert not any(b"zqvermilionq" in file.read_bytes() for file in home.glob("teamlore.db*"))
    assert memory_of("builder", background=False).recall().matched == 3 * SIZE + 3
    assert [(row.after, row.through) for row in segments(database)][1] == (middle.after, middle.through)


def test_a_segment_can_lose_every_version(database, memory_of, planner):
    planner.import_records({**note, "topic": "doomed"} for note in notes(SIZE, "gone"))
    planner.import_records(notes(2 * SIZE))
    planner.reindex()

    planner.forget(topic="doomed")

    for name in ("first", "second"):
        assert memory_of(name, background=False).recall("note gone").matched == 2 * SIZE


@pytest.mark.parametrize("meanwhile", ["forget", "restore", "another process"])
def test_a_segment_that_was_overtaken_is_not_kept(database, memory_of, planner, monkeypatch, meanwhile):
    secret = planner.add("zqvermilionq").record_id
    planner.import_records(notes(SIZE))
    to_bytes = Segment.to_bytes

    def overtaken(segment):
        monkeypatch.setattr(Segment, "to_bytes", to_bytes)
        if meanwhile == "forget":
            planner.forget(secret)
        elif meanwhile == "restore":
            with database.write() as (connection, _):
                connection.execute(update(workspaces).values(epoch=workspaces.c.epoch + 1))
        else:
            planner.reindex()
        return to_bytes(segment)

    monkeypatch.setattr(Segment, "to_bytes", overtaken)

    assert memory_of("builder", background=False).recall("note").matched == SIZE
    assert len(segments(database)) == (meanwhile == "another process")


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "format"])
def test_an_unreadable_segment_is_passed_over_and_made_again(
    database, memory_of, planner, monkeypatch, damage
):
    planner.import_records(notes(SIZE + 1))
    planner.reindex()
    data = segments(database)[0].data
    if damage == "format":
        monkeypatch.setattr("teamlore.search.segment._FORMAT", "another")
    else:
        data = {"empty": b"", "cut": data[:-40], "flipped": data.replace(b"note", b"nope")}[damage]
    with database.write() as (connection, _):
        connection.execute(update(index_segments).values(data=data))

    assert memory_of("builder", background=False).recall("number3x").items[0].text == "note number3x"
    assert len(Segment.from_bytes(segments(database)[0].data).rows) == SIZE


def test_a_pruning_reindex_replaces_a_segment_that_reads_well_but_is_wrong(database, memory_of, planner):
    planner.import_records(notes(SIZE + 1))
    planner.reindex()
    with database.write() as (connection, _):
        connection.execute(update(index_segments).values(data=Segment.of([]).to_bytes()))
    assert memory_of("first", background=False).recall().matched == 1

    planner.reindex(prune=True)

    assert memory_of("second", background=False).recall().matched == SIZE + 1


def test_no_changed_byte_of_a_segment_is_misread(new_shelf):
    whole = Segment.of([new_shelf().entry(1, "The cache is warm", tags=("red",))[0]]).to_bytes()
    for place in range(len(whole)):
        read = Segment.from_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        assert read is None or read.to_bytes() == whole


def test_a_busy_store_still_answers(database, memory_of, planner):
    planner.import_records(notes(2 * SIZE))
    reader = memory_of("builder", background=False)
    reader.inspect()
    with database.write():
        assert reader.recall().matched == 2 * SIZE
    assert segments(database) == []


def test_workspaces_that_write_in_turn_keep_their_own(database, admin, memory_of):
    other, person = admin.create_workspace("other").workspace_id, memory_of(background=False)
    for number in range(SIZE + 2):
        person.add(f"ours number{number}x")
        person.add(f"theirs number{number}x", workspace_id=other)

    for _ in range(2):
        reader = memory_of(background=False)
        assert {item.text[:4] for item in reader.recall(max_items=50).items} == {"ours"}
        assert reader.recall("theirs", workspace_id=other).matched == SIZE + 2
    assert len(segments(database)) == 2
    admin.delete_workspace(other)
    assert len(segments(database)) == 1


def test_a_copy_leaves_segments_behind_and_replaces_its_own(database, planner, tmp_path):
    planner.import_records(notes(SIZE + 1))
    planner.reindex()
    with closing(Database(f"sqlite:///{tmp_path / 'copy.db'}")) as copy:
        with database.read() as source, copy.write() as (target, _):
            replace_rows(source, target)
        assert (len(segments(database)), segments(copy)) == (1, [])
        with copy.read() as source, database.write() as (target, _):
            replace_rows(source, target)
    assert segments(database) == []
