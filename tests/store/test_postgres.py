"""PostgreSQL's locks, its connections, and a store's identity there."""

import json
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from teamlore.store import turns


@contextmanager
def holding(url, statement):
    with psycopg.connect(url) as other:
        other.execute(statement)
        yield other


def locking(url, workspace="default"):
    return holding(url, f"SELECT FROM workspaces WHERE name = '{workspace}' FOR UPDATE")


def origin_of(database):
    with database.write() as (_, origin_id):
        return origin_id


def test_every_text_sorts_by_bytes_and_every_number_has_64_bits(url, postgres):
    kinds = postgres.sql(
        "SELECT DISTINCT data_type, collation_name FROM information_schema.columns "
        "WHERE table_schema = 'public' AND table_name !~ '^(search_|alembic_)'",
        url,
    )

    assert postgres.sql("SELECT 'a' < 'B'", url) == [(True,)]
    assert dict(kinds) == {"text": "C", **dict.fromkeys(("bigint", "boolean", "bytea", "double precision"))}
    assert len(kinds) == 5


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg"])
def test_the_other_spellings_of_the_url_open_the_same_store(url, planner, memory_of, scheme):
    planner.add("One.")

    assert memory_of(database_url=url.replace("postgresql", scheme, 1)).inspect().total == 1


def test_a_locked_workspace_holds_up_only_its_own_writers(url, memory_of, planner, threads, until_waiting):
    other = memory_of("planner", workspace="other")
    doomed = other.add("Doomed.").record_id
    planner.add("First.")

    with locking(url):
        waiting = threads.submit(planner.add, "Second.")
        until_waiting()
        assert other.forget(doomed).deleted_records == 1
        assert planner.recall().matched == 1
        assert not waiting.done()

    assert waiting.result().version == 1


def test_writers_that_take_every_connection_stop_no_reader(url, planner, open_store, refusal):
    planner.add("First.")
    database = open_store()

    with ExitStack() as writes:
        for _ in range(10):
            writes.enter_context(database.write())
        error = refusal(database.probe, 0.05)
        with database.read() as connection:
            assert connection.scalar(text("SELECT count(*) FROM records")) == 1

    assert (error.code, "connections to it have been in use" in error.message) == ("UNAVAILABLE", True)
    database.probe(0.05)


def test_writers_that_name_their_workspace_wait_without_a_connection(
    url, planner, open_store, threads, until_waiting
):
    planner.add("First.")
    database = open_store()

    def write(workspace):
        with database.write(30, workspace) as (connection, _):
            connection.execute(text("SELECT FROM workspaces WHERE name = :it FOR UPDATE"), {"it": workspace})

    with locking(url):
        waiting = [threads.submit(write, "default") for _ in range(30)]
        until_waiting()
        write("other")
        assert not any(write.done() for write in waiting)

    assert [write.result() for write in waiting] == [None] * 30


def test_a_read_that_finds_no_free_connection_is_refused_clearly(url, open_store, refusal, monkeypatch):
    monkeypatch.setattr(turns, "_READ_PATIENCE", 0.05)
    database = open_store()

    with ExitStack() as reads:
        for _ in range(10):
            reads.enter_context(database.read())
        assert "connections to it have been in use" in refusal(database.read().__enter__).message
        database.probe()


@pytest.mark.parametrize("patience", [0, 0.05])
def test_a_write_that_cannot_get_the_lock_in_time_is_refused_clearly(
    url, planner, open_store, refusal, patience
):
    planner.add("First.")

    def write():
        with open_store().write(patience) as (connection, _):
            connection.execute(text("SELECT FROM workspaces FOR UPDATE"))

    with locking(url):
        error = refusal(write)

    assert (error.code, "locked for too long" in error.message) == ("UNAVAILABLE", True)


def test_the_first_write_does_not_hold_up_the_others(url, open_store):
    first, second = open_store(), open_store()

    with first.write() as (_, origin_id), second.write(1) as (_, the_same):
        assert origin_id == the_same


def test_commits_are_durable_even_if_the_database_says_otherwise(url, open_store):
    def setting(default):
        database = open_store(f"{url}?options=-csynchronous_commit%3D{default}")
        with database.write() as (connection, _):
            return connection.scalar(text("SHOW synchronous_commit"))

    assert [setting("off"), setting("remote_apply")] == ["on", "remote_apply"]


def test_a_write_with_a_failed_statement_is_not_confirmed(url, open_store):
    with (
        pytest.raises(DBAPIError, match="cannot commit"),
        open_store().write() as (connection, _),
        suppress(DBAPIError),
    ):
        connection.execute(text("SELECT 1 / 0"))


def test_a_migration_waits_for_writes_under_way(url, postgres, open_store, threads, until_waiting, refusal):
    writer = open_store()
    postgres.sql("UPDATE alembic_version SET version_num = '0001'", url)

    with writer.write() as (connection, _):
        opening = threads.submit(refusal, open_store)
        until_waiting()
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    assert "newer release" in opening.result().message


def test_a_copy_and_a_restored_dump_take_a_new_id(url, postgres, open_store, tmp_path):
    def run(program, *arguments):
        subprocess.run([postgres.programs / program, *arguments], check=True)

    database = open_store()
    first = origin_of(database)
    database.close()
    postgres.sql(f"CREATE DATABASE copied TEMPLATE {url.rpartition('/')[2]}")
    copy = open_store(postgres.url("copied"))
    copied = origin_of(copy)
    postgres.sql("DROP DATABASE copied WITH (FORCE)")
    run("pg_dump", "--format=custom", "--file", tmp_path / "dump", url)
    assert origin_of(database) == first

    run("pg_restore", "--clean", "--dbname", url, tmp_path / "dump")

    assert len({first, copied, origin_of(database)}) == 3
    assert origin_of(database) == origin_of(open_store())


def test_a_large_import_tells_the_planner_but_leaves_it_no_sample_of_what_was_said(url, postgres, planner):
    said = ("text", "source", "fact_key", "fact_value", "external_id")
    planner.import_records([dict.fromkeys(said, f"zebra{n} zebra") for n in range(250)])

    assert postgres.sql("SELECT reltuples FROM pg_class WHERE relname = 'records'", url) == [(250,)]
    postgres.sql("ANALYZE", url)
    assert postgres.sql("SELECT attname FROM pg_stats WHERE CAST(pg_stats AS text) ~ 'zebr'", url) == []


@pytest.mark.parametrize(("analysed", "field"), [(True, "externalId"), (False, "source")])
def test_an_import_into_empty_tables_does_not_read_them_whole_for_each_row(
    url, postgres, planner, tmp_path, analysed, field
):
    planner.open()
    if analysed:
        postgres.sql("VACUUM ANALYZE", url)
    # While a table has only a few pages, the planner may rightly read all of it.
    file = tmp_path / "rows.jsonl"
    file.write_text("".join(json.dumps({"text": f"Row {n}.", field: str(n)}) + "\n" for n in range(3000)))
    planner.import_files(file)
    # A connection reports its counts as it ends.
    planner.close()
    others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'teamlore'"
    postgres.sql(f"SELECT pg_terminate_backend(pid, 60000) {others}", url)

    [(added, read)] = postgres.sql(
        "SELECT n_tup_ins, seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'records'",
        url,
    )
    assert added == 3000
    assert read < added * added / 10


def test_the_check_finds_an_index_that_is_not_valid(url, postgres, planner, open_store):
    planner.add("One.")
    database = open_store()
    assert database.problems() == []

    with pytest.raises(psycopg.errors.UniqueViolation):
        postgres.sql("CREATE UNIQUE INDEX CONCURRENTLY half_built ON events (workspace_id)", url)

    assert database.problems() == ["The index half_built is not valid. Rebuild it with REINDEX."]
