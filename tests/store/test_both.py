"""What SQLite and PostgreSQL would do differently, if they were let."""

import random
from threading import Barrier

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, select, text

from teamlore.access.people import find_person
from teamlore.access.workspaces import find_workspace
from teamlore.folding import fold_name
from teamlore.memory.fitting import cursor_for
from teamlore.store import schema, tables
from teamlore.store.leases import release_lease, take_lease

pytestmark = pytest.mark.usefixtures("backend")

# Each of these folds to several characters. Shuffled, they do not compress either.
LIGATURES = [c for c in map(chr, (*range(0x3300, 0x3358), 0xFDFA, 0xFDFB)) if len(fold_name(c)) >= 5]
LONGEST = "".join(random.Random(1).choices(LIGATURES, k=200))


def test_the_migrations_build_exactly_the_declared_tables(open_store):
    options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith("search_")}
    with open_store().read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []


def test_names_sort_by_code_point_whatever_the_locale(admin):
    names = ["a b", "a-c", "a.a", "a_a", "ab", "z", "é"]
    for name in reversed(names):
        admin.create_workspace(name)

    assert [found.name for found in admin.workspaces() if found.name != "default"] == names


def test_chinese_is_found_by_a_short_word_and_by_the_latin_inside_it(planner):
    said = "我们决定用Redis做缓存"
    for note in (said, "数据库迁移必须在周五之前完成"):
        planner.add(note)

    for query in ("缓存", "redis"):
        assert [item.text for item in planner.recall(query).items] == [said]


def test_names_that_grow_when_folded_fit_the_indexes(planner):
    fields = dict.fromkeys(("topic", "project", "fact_key", "fact_context", "idempotency_key"), LONGEST)
    id = planner.add("One.", fact_value="1", tags=[LONGEST[:100]], **fields).record_id
    planner.add("Two.", topic=LONGEST[:-1] + "x", project=LONGEST)

    assert len(fold_name(LONGEST).encode()) > 2704
    assert [record.record_id for record in planner.inspect(topic=LONGEST).records] == [id]
    assert [item.text for item in planner.recall(topic=LONGEST).items] == ["One."]
    assert planner.forget(topic=LONGEST).deleted_record_ids == [id]


def test_an_imported_authors_name_that_would_not_fit_is_refused(memory_of, planner, person, refusal):
    planner.add("One.")
    [row] = person.export().to_dict()["records"]

    error = refusal(memory_of(workspace="other").call, "import", {"records": [{**row, "agentName": LONGEST}]})

    assert error.code == "TOO_LARGE"


def test_numbers_beyond_32_bits_fit(memory_of, planner, person):
    planner.add("One.", occurred_at="9999-12-31")
    [row] = person.export().to_dict()["records"]
    other = memory_of(workspace="other")
    other.call("import", {"records": [{**row, "version": 2**31 - 1}]})

    assert other.add("Two.", corrects_record_id=row["recordId"]).version == 2**31
    assert other.call("inspect", {"offset": 2**52})["records"] == []
    assert other.call("inspect", {"offset": 2**52, "conflictStatus": "all"})["conflicts"] == []
    assert len(other.inspect(cursor=cursor_for("records", 2**61, "")).records) == 1


def test_looking_for_a_nul_finds_nothing(planner, open_store):
    planner.add("One.")

    with open_store().read() as connection:
        assert find_person(connection, "a\0@example.com") is None
        assert find_workspace(connection, "default\0") is None
        assert find_workspace(connection, "default").name == "default"
    assert planner.inspect(cursor=cursor_for("records", 0, "\0")).records == []


def test_a_read_sees_one_moment(planner, open_store):
    planner.add("One.")

    with open_store().read() as connection:
        before = connection.execute(select(tables.records)).all()
        planner.add("Two.")
        assert connection.execute(select(tables.records)).all() == before


def test_a_running_process_stops_writing_once_a_newer_release_has_migrated_the_store(
    planner, builder, open_store, refusal
):
    planner.add("Written today")
    with open_store().write() as (connection, _):
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    assert "newer release" in refusal(planner.add, "Too late").message
    assert "newer release" in refusal(builder.recall).message


def test_of_many_who_ask_for_a_lease_at_once_one_gets_it(open_store, threads):
    stores, together = [open_store() for _ in range(6)], Barrier(6)

    def ask(number):
        together.wait()
        stores[number].probe()
        together.wait()
        with stores[number].write() as (connection, origin_id):
            return take_lease(connection, "job", str(number), 0, 10, force=False), origin_id

    taken, origins = zip(*threads.map(ask, range(6)), strict=True)

    assert (taken.count(True), len(set(origins))) == (1, 1)


def test_a_lease_passes_on_when_it_ends_is_released_or_is_forced(open_store):
    with open_store().write() as (connection, _):

        def take(holder, now, force=False):
            return take_lease(connection, "job", holder, now, 10, force=force)

        assert [take("a", 100), take("b", 105), take("a", 105), take("b", 114)] == [True, False, True, False]
        assert [take("b", 115), take("a", 116, force=True), take("b", 106)] == [True, True, False]
        assert take("b", 105), "the clock went back"
        release_lease(connection, "job", "a")
        assert not take("a", 106)
        release_lease(connection, "job", "b")
        assert take("a", 106)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_long_topic_in_a_first_sqlite_store_is_still_found_after_the_migration(home, planner, tmp_path):
    id = planner.add("One.", topic=LONGEST).record_id
    planner.close()
    (home / "teamlore.db").rename(tmp_path / "today.db")
    engine = create_engine(f"sqlite:///{home / 'teamlore.db'}")
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema._MIGRATIONS))
        connection.exec_driver_sql("ATTACH ? AS today", (str(tmp_path / "today.db"),))
        command.upgrade(config, "0001")
        for table in ("workspaces", "members", "records", "versions", "contents"):
            columns = ", ".join(connection.exec_driver_sql(f"SELECT * FROM main.{table}").keys())
            connection.exec_driver_sql(f"INSERT INTO main.{table} SELECT {columns} FROM today.{table}")
        connection.exec_driver_sql("UPDATE main.contents SET topic_key = ?", (fold_name(LONGEST),))
    engine.dispose()

    assert [record.record_id for record in planner.inspect(topic=LONGEST).records] == [id]
