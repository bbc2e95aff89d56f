"""A PostgreSQL that is wrongly set up, full or gone. Each refusal names the cause and no secret."""

import logging
import socket
import threading
import time
import traceback

import pytest
from sqlalchemy import insert, text
from sqlalchemy.exc import IntegrityError

from teamlore import TeamloreError
from teamlore.store.tables import store_facts

SECRET = "hunter2"


@pytest.fixture
def unavailable(refusal, caplog):
    """`unavailable(call, ...)` is the message, once nothing about the error was found to hold the secret."""
    caplog.set_level(logging.DEBUG)

    def message_of(call, *arguments):
        error = refusal(call, *arguments)
        assert error.code == "UNAVAILABLE"
        assert SECRET not in "".join(traceback.format_exception(error)) + caplog.text
        return error.message

    return message_of


@pytest.fixture
def plain_user(postgres):
    """`plain_user(url)` is that database's URL for a user who has no privileges yet."""
    postgres.sql(f"CREATE ROLE plain LOGIN PASSWORD '{SECRET}'")
    with postgres.scratch():
        yield lambda url: url.replace(f"{postgres.user}:{postgres.password}", f"plain:{SECRET}")
    postgres.sql("DROP ROLE plain")


def name_of(url):
    return url.rpartition("/")[2]


@pytest.mark.parametrize(("listens", "cause"), [(False, "cannot be reached"), (True, "did not answer")])
def test_a_server_that_refuses_or_stays_silent(open_store, unavailable, listens, cause):
    with socket.socket() as place:
        place.bind(("127.0.0.1", 0))
        if listens:
            place.listen()
        where = f"127.0.0.1:{place.getsockname()[1]}/db"
        message = unavailable(open_store, f"postgresql://ana:{SECRET}@{where}?connect_timeout=2")

    assert message.startswith(f"The store at postgresql://{where} is unavailable: PostgreSQL {cause}")


@pytest.mark.parametrize(
    "shape",
    ["ana:x@{0}@{1}/db", "ana:{0}/x@{1}/db", "ana:{0}%zz@{1}/db", "ana:{0}%ff@{1}/db", "{1}/db?pasword={0}"],
)
def test_a_url_that_cannot_be_read_is_not_echoed(postgres, open_store, refusal, shape):
    error = refusal(open_store, "postgresql://" + shape.format(SECRET, f"127.0.0.1:{postgres.port}"))

    assert error.code == "VALIDATION"
    assert SECRET not in "".join(traceback.format_exception(error))


def test_a_wrong_password_database_or_option(postgres, open_store, unavailable):
    assert "user name or password" in unavailable(
        open_store, postgres.url().replace(postgres.password, SECRET)
    )
    for name in ("missing", "password_vault"):
        assert "database does not exist" in unavailable(open_store, postgres.url(name))
    assert "TLS" in unavailable(open_store, postgres.url() + "?sslmode=require")
    assert "option" in unavailable(open_store, postgres.url() + "?sslmode=perhaps")


def test_a_database_that_is_not_utf8_is_refused(url, postgres, open_store, unavailable):
    for encoding in ("LATIN1", "SQL_ASCII"):
        other = postgres.new_database(migrated=False, options=f"ENCODING {encoding} LOCALE_PROVIDER libc")
        assert f"its encoding is {encoding}" in unavailable(open_store, other)


def test_another_programs_database_is_refused_untouched(url, postgres, open_store, unavailable):
    other = postgres.new_database(migrated=False)
    postgres.sql("CREATE TABLE invoices (total int)", other)

    assert "another program's database" in unavailable(open_store, other)
    assert postgres.sql("SELECT relname FROM pg_stat_user_tables", other) == [("invoices",)]


def test_each_missing_privilege_is_named_until_an_ordinary_owner_can_work(
    postgres, plain_user, memory_of, unavailable
):
    url = postgres.new_database(migrated=False)
    memory = memory_of("planner", database_url=plain_user(url))

    assert "Make it the owner of the database" in unavailable(memory.recall)
    postgres.sql(f"ALTER DATABASE {name_of(url)} OWNER TO plain")
    assert "As a superuser, run in this database: CREATE EXTENSION vector" in unavailable(memory.recall)
    assert postgres.sql("SELECT relname FROM pg_stat_user_tables", url) == []
    postgres.sql("CREATE EXTENSION vector", url)

    memory.add("It works.")
    assert memory.recall("works").matched == 1


def test_a_missing_extension_is_named(url, open_store, unavailable):
    def migrate():
        with open_store().write() as (connection, _):
            connection.execute(text("CREATE EXTENSION not_installed"))

    assert "Install it on the database's machine" in unavailable(migrate)


def test_too_many_connections(postgres, plain_user, open_store, unavailable):
    url = postgres.new_database(migrated=False)
    postgres.sql("ALTER ROLE plain CONNECTION LIMIT 0")

    assert "too many connections" in unavailable(open_store, plain_user(url))


@pytest.mark.parametrize(
    ("state", "cause"),
    [("disk_full", "disk is full"), ("deadlock_detected", "collided"), ("data_corrupted", "damaged")],
)
def test_a_write_that_the_server_fails_loses_nothing_and_quotes_nothing(
    url, postgres, planner, unavailable, state, cause
):
    """A trigger stands in for the fault, and raises its SQLSTATE."""
    planner.add("Before.")
    postgres.sql(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE '%', NEW.text USING ERRCODE = '{state}', DETAIL = NEW.text; END $$; "
        "CREATE TRIGGER fail BEFORE INSERT ON contents FOR EACH ROW EXECUTE FUNCTION fail()",
        url,
    )

    assert cause in unavailable(planner.add, SECRET)
    postgres.sql("DROP TRIGGER fail ON contents", url)
    planner.add("After.")
    assert planner.inspect(include_deleted=True).total == 2


@pytest.mark.parametrize("rows", [1, 50])
def test_a_fault_of_our_own_names_its_place_and_quotes_no_row(url, open_store, caplog, rows):
    caplog.set_level(logging.DEBUG)
    row = {"name": SECRET, "value": SECRET}

    with open_store().write() as (connection, _):
        connection.execute(insert(store_facts), row)
    with pytest.raises(IntegrityError, match="pk_store_facts") as raised, open_store().write() as (again, _):
        again.execute(insert(store_facts), [row] * rows)

    assert SECRET not in "".join(traceback.format_exception(raised.value)) + repr(raised.value) + caplog.text


def test_a_database_made_read_only_is_read_and_then_written_again(url, postgres, planner, unavailable):
    planner.add("Before.")
    planner.close()
    postgres.sql(f"ALTER DATABASE {name_of(url)} SET default_transaction_read_only = on")

    assert planner.recall("before").matched == 1
    assert "read-only" in unavailable(planner.add, "During.")
    postgres.sql(f"ALTER DATABASE {name_of(url)} RESET default_transaction_read_only")
    assert planner.add("After.").version == 1


def test_a_connection_lost_in_a_write_says_that_the_outcome_is_open(url, postgres, open_store, unavailable):
    database = open_store()

    def write():
        with database.write() as (connection, _):
            postgres.sql(
                f"SELECT pg_terminate_backend({connection.scalar(text('SELECT pg_backend_pid()'))}, 60000)"
            )

    assert "may have been saved" in unavailable(write)
    database.probe()


def test_a_restart_a_standby_and_its_promotion_need_no_new_process_and_keep_the_id(
    own_postgres, memory_of, unavailable
):
    url = own_postgres.new_database()
    memory = memory_of("planner", database_url=url)
    memory.add("First.")

    own_postgres.stop()
    own_postgres.start()
    memory.add("Unnoticed.")

    own_postgres.stop()
    assert "cannot be reached" in unavailable(memory.recall)
    (own_postgres.folder / "data" / "standby.signal").touch()
    own_postgres.start()
    assert memory.inspect().total == 2
    assert "read-only" in unavailable(memory.add, "Refused.")

    own_postgres.sql("SELECT pg_promote()")
    memory.add("Promoted.")
    assert own_postgres.sql("SELECT count(DISTINCT origin_id) FROM events", url) == [(1,)]


def test_a_crash_under_load_gives_clean_errors_and_loses_no_confirmed_write(own_postgres, memory_of, threads):
    memory = memory_of("planner", database_url=own_postgres.new_database())
    memory.open()
    confirmed, codes, done = [], [], threading.Event()

    def work(name):
        number = 0
        while not done.is_set():
            try:
                confirmed.append(memory.add(f"{name} {number}", idempotency_key=f"{name} {number}").record_id)
                number += 1
                memory.inspect(max_items=1)
            except TeamloreError as error:
                codes.append(error.code)
                time.sleep(0.05)

    def until(grown, more):
        enough = len(grown) + more
        for _ in range(3000):
            if len(grown) >= enough or any(worker.done() for worker in workers):
                return
            time.sleep(0.02)
        raise AssertionError("the workers are stuck")

    workers = [threads.submit(work, f"worker{number}") for number in range(6)]
    try:
        until(confirmed, 20)
        own_postgres.stop("immediate")
        until(codes, 12)
        own_postgres.start()
        until(confirmed, 20)
    finally:
        done.set()

    assert [worker.result() for worker in workers] == [None] * 6
    assert set(codes) == {"UNAVAILABLE"}
    stored = memory.export().records
    assert set(confirmed) <= {version.record_id for version in stored}
    assert len({version.text for version in stored}) == len(stored)
