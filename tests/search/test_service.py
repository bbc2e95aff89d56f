"""What a process keeps of a workspace, and embedding by several processes, on each database."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from sqlalchemy import func, select, update

from teamlore import TeamloreError
from teamlore.local import LocalStore
from teamlore.sdk import memory_over
from teamlore.search import answering, service
from teamlore.search.backlog import Backlog
from teamlore.search.follower import Follower
from teamlore.stages import measured
from teamlore.store.copying import replace_rows
from teamlore.store.database import Database
from teamlore.store.tables import contents, vectors, workspaces

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture
def rewind(database, tmp_path):
    """`rewind()` keeps the store's rows as they are, and gives what puts them back as a restore does."""

    def keep():
        with database.read() as live, copy.write() as (kept, _):
            replace_rows(live, kept)
        return put_back

    def put_back():
        with copy.read() as kept, database.write() as (live, _):
            replace_rows(kept, live)
            live.execute(update(workspaces).values(epoch=workspaces.c.epoch + 1))

    with closing(Database(f"sqlite:///{tmp_path / 'kept.db'}")) as copy:
        yield keep


def texts(result):
    return sorted(item.text for item in result.items)


def counted(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def until_embedded(database, count):
    deadline = time.monotonic() + 30
    while counted(database, vectors) < count and time.monotonic() < deadline:
        time.sleep(0.02)
    assert counted(database, vectors) == count


def test_recall_follows_a_restore_that_takes_the_counters_back(word_model, memory_of, rewind):
    memory = memory_of("planner", background=False)
    memory.add("cache kept")
    put_back = rewind()
    memory.import_records({"text": f"cache lost {number}"} for number in range(5))
    assert [memory.recall("cache").matched for _ in range(2)] == [6, 6]

    put_back()
    memory.add("cache new")

    result = memory.recall("cache")
    assert (texts(result), result.notes) == (["cache kept", "cache new"], [])


def test_the_worker_follows_a_restore(word_model, database, memory_of, planner, rewind):
    planner.add("kept")
    put_back = rewind()
    planner.import_records({"text": f"lost {number}"} for number in range(5))
    memory_of("builder", background=True).inspect()
    until_embedded(database, 6)

    put_back()
    planner.add("new")

    until_embedded(database, 2)


def test_a_vector_made_before_a_restore_is_not_stored_after_it(
    word_model, database, planner, admin, rewind, monkeypatch
):
    planner.add("kept")
    put_back, embed = rewind(), word_model.embed_documents
    backlog = Backlog(database, admin.workspaces()[0].workspace_id, 0, word_model)
    monkeypatch.setattr(word_model, "embed_documents", lambda texts: put_back() or embed(texts))

    assert backlog.embed(backlog.waiting(99, 10)) == counted(database, vectors) == 0
    assert not backlog.lease("me", force=True)


def test_nothing_is_kept_of_a_deleted_workspace(word_model, admin, memory_of, monkeypatch):
    def kept():
        gc.collect()
        held = (thing for thing in gc.get_objects() if type(thing) in (Follower, Backlog))
        return [thing for thing in held if doomed in str(vars(thing))]

    monkeypatch.setattr(service, "_SWEEP_SECONDS", 0)
    person = memory_of(background=False)
    doomed = admin.create_workspace("doomed").workspace_id
    person.add("cache", workspace_id=doomed)
    assert person.recall("cache", workspace_id=doomed).items
    assert kept()

    admin.delete_workspace(doomed)
    person.recall("cache")

    assert not kept()


def test_several_workers_embed_every_workspace_once(word_model, database, admin, memory_of, monkeypatch):
    embedded, embed = [], word_model.embed_documents
    monkeypatch.setattr(word_model, "embed_documents", lambda texts: embedded.extend(texts) or embed(texts))
    names = [admin.create_workspace(name).name for name in "abc"]
    writers = [memory_of("planner", workspace=name, background=True) for name in names]

    def write(number):
        for batch in range(4):
            writers[number].import_records({"text": f"note {number} {batch} {n}"} for n in range(20))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))

    until_embedded(database, counted(database, contents))
    assert len(embedded) == len(set(embedded)) == 240


def test_one_of_many_who_ask_at_once_gets_the_lease(word_model, database, admin):
    backlog = Backlog(database, admin.create_workspace("a").workspace_id, 0, word_model)
    with ThreadPoolExecutor(6) as pool:
        granted = list(pool.map(lambda holder: backlog.lease(holder, force=False), "abcdef"))
    assert sum(granted) == 1

    backlog.release("abcdef"[granted.index(True)])
    assert backlog.lease("g", force=False)


def test_a_large_backlog_keeps_no_other_workspace_waiting(
    word_model, database, admin, memory_of, monkeypatch
):
    embedded, embed = [], word_model.embed_documents
    monkeypatch.setattr(word_model, "embed_documents", lambda texts: embedded.extend(texts) or embed(texts))
    monkeypatch.setattr(service, "_BATCHES_A_TURN", 1)
    for name in "ab":
        admin.create_workspace(name)
        memory_of(workspace=name).import_records({"text": f"{name} {number}"} for number in range(70))

    memory_of(background=True).inspect()

    until_embedded(database, 140)
    assert {text[0] for text in embedded[:64]} == {"a", "b"}


def test_recalls_do_not_take_turns_to_wait_for_a_long_write(word_model, database, memory_of, monkeypatch):
    attempts, embed = [], word_model.embed_documents
    monkeypatch.setattr(word_model, "embed_documents", lambda texts: attempts.append(texts) or embed(texts))
    memory = memory_of(background=False)
    memory.add("cache")

    with database.write() as (connection, _), ThreadPoolExecutor(4) as pool:
        connection.execute(select(workspaces).with_for_update())
        results = list(pool.map(memory.recall, ["cache"] * 4))

    assert all(texts(result) == ["cache"] and "words only: 1" in result.notes[0] for result in results)
    assert len(attempts) < 4
    assert memory.recall("cache").notes == []


@pytest.mark.parametrize("written_before_arrival", [False, True])
def test_a_queued_recall_waits_only_for_what_was_written_before_it_arrived(
    word_model, planner, written_before_arrival, monkeypatch
):
    planner.add("cache old")
    planner.recall("cache")
    store = planner._transport()
    installation, identity = store._installation, store._identity
    early = installation.caller(identity)
    planner.add("cache new")
    arrived_as = installation.caller(identity) if written_before_arrival else early
    queued = memory_over(LocalStore(installation, identity, arrived_as))

    began, may_end, embed = threading.Event(), threading.Event(), word_model.embed_documents
    monkeypatch.setattr(
        word_model, "embed_documents", lambda texts: began.set() or (may_end.wait(30) and embed(texts))
    )
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(planner.recall, "cache")
        assert began.wait(30)
        second = pool.submit(queued.recall, "cache")
        wait([second], 0.3 if written_before_arrival else 30)
        may_end.set()

    assert texts(first.result()) == texts(second.result()) == ["cache new", "cache old"]
    assert first.result().notes == []
    assert any("words only: 1" in note for note in second.result().notes) != written_before_arrival


def test_a_revocation_holds_from_the_next_recall_of_a_process_that_has_searched(admin, planner):
    planner.add("cache")
    assert [planner.recall("cache").matched for _ in range(2)] == [1, 1]

    admin.revoke_agent("planner")

    with pytest.raises(TeamloreError, match="was revoked"):
        planner.recall("cache")


def test_a_recall_answers_from_one_moment_and_on_postgresql_waits_for_no_other(
    backend, planner, builder, monkeypatch
):
    first = planner.add("cache one").record_id
    parse, meanwhile = answering.parse_question, []

    def interrupt(*arguments):
        monkeypatch.setattr(answering, "parse_question", parse)
        planner.add("cache two")
        planner.add("queue", corrects_record_id=first, expected_version=1)
        if backend == "postgresql":
            other = threading.Thread(target=lambda: meanwhile.extend(texts(builder.recall("cache"))))
            other.start()
            other.join(30)
            assert meanwhile == ["cache two"]
        return parse(*arguments)

    monkeypatch.setattr(answering, "parse_question", interrupt)
    assert texts(builder.recall("cache")) == ["cache one"]
    assert texts(builder.recall("cache")) == ["cache two"]


@pytest.mark.parametrize("query", ["cache", None])
def test_the_stages_of_a_recall_are_timed(planner, query):
    planner.add("cache")
    with measured() as seconds:
        planner.recall(query)
    named = {"authorise", "wait", "catch_up", "candidates", "rank", "present"}
    assert set(seconds) == named | ({"embed", "search"} if query else set())
