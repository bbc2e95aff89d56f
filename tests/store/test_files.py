"""A SQLite store's file: its identity, and files that are not ours to touch."""

import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

from teamlore.settings import load_settings
from teamlore.store import database as database_module
from teamlore.store.database import Database


def run_sql(home, statement):
    with closing(sqlite3.connect(home / "teamlore.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def contents_of(home):
    return {file.name: file.read_bytes() for file in home.iterdir()}


def test_a_new_store_is_readable_by_its_owner_alone(planner, home):
    planner.add("Private to this user")

    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (home, *home.iterdir())} == {0}


def test_a_store_from_a_newer_release_is_refused_untouched(planner, home, refusal):
    planner.add("Written today")
    planner.close()
    run_sql(home, "UPDATE alembic_version SET version_num = '9999'")
    before = contents_of(home)

    error = refusal(planner.recall)

    assert (error.code, error.details["storeRevision"]) == ("UNAVAILABLE", "9999")
    assert "newer release" in error.message
    assert contents_of(home) == before


@pytest.mark.parametrize("table", ["invoices (total)", "alembic_version (version_num)"])
def test_another_programs_database_is_refused_untouched(planner, home, refusal, table):
    home.mkdir()
    run_sql(home, f"CREATE TABLE {table}")
    before = contents_of(home)

    assert "another program's database" in refusal(planner.add, "Hello").message
    assert contents_of(home) == before


def test_a_home_that_cannot_be_made_is_explained(memory_of, tmp_path, refusal):
    (tmp_path / "file").touch()

    error = refusal(memory_of(home=tmp_path / "file" / "home").recall)

    assert error.code == "UNAVAILABLE"
    assert "TEAMLORE_HOME" in error.message


@pytest.mark.parametrize(
    "url",
    [
        "sqlite://",
        "sqlite:///:memory:",
        "mysql://user:hunter2@localhost/db",
        "x.db",
        "sqlite:///x.db?timeout=5",
    ],
)
def test_a_database_url_that_is_no_sqlite_file_is_refused_without_echoing_it(memory_of, refusal, url):
    error = refusal(memory_of(database_url=url).recall)

    assert error.code == "VALIDATION"
    assert "hunter2" not in error.message


def test_a_copied_store_takes_a_new_id_and_old_events_keep_theirs(memory_of, planner, home, tmp_path):
    planner.add("Before the copy")
    planner.close()
    shutil.copytree(home, tmp_path / "copy")

    planner.add("In the original")
    memory_of("planner", home=tmp_path / "copy").add("In the copy")

    origins = "SELECT origin_id FROM events WHERE kind = 'record.added' ORDER BY seq"
    (first, second), (copied, new) = run_sql(home, origins), run_sql(tmp_path / "copy", origins)
    assert first == second == copied != new


def test_a_backup_put_in_the_stores_place_takes_a_new_id(planner, home, tmp_path):
    def add_and_close(text):
        planner.add(text)
        planner.close()
        return run_sql(home, "SELECT origin_id, origin_seq FROM events ORDER BY seq DESC LIMIT 1")[0]

    first = add_and_close("Before the backup")
    shutil.copyfile(home / "teamlore.db", tmp_path / "backup")
    lost = add_and_close("After the backup")
    shutil.copyfile(tmp_path / "backup", home / "teamlore.db")
    restored, later = add_and_close("After the restore"), add_and_close("Later")

    assert lost[1] == restored[1]
    assert first[0] == lost[0] != restored[0] == later[0]


@pytest.mark.parametrize("same_process", [True, False])
def test_a_forget_that_could_not_clear_the_files_says_so_and_is_finished_later(
    memory_of, planner, home, monkeypatch, same_process
):
    monkeypatch.setattr(database_module, "_SCRUB_PATIENCE", 0.1)
    monkeypatch.setattr(database_module, "_SCRUB_AGAIN_AFTER", 0.0)
    record_id = planner.add("The marker is XYZZY-4471.").record_id
    with closing(sqlite3.connect(home / "teamlore.db", isolation_level=None)) as slow_reader:
        slow_reader.execute("BEGIN")
        slow_reader.execute("SELECT count(*) FROM records").fetchall()
        notes = planner.forget(record_id).notes
    assert "too busy" in notes[0]

    (planner if same_process else memory_of("builder")).recall()

    # Another process reads the files: closing one here would drop this process's locks on it.
    assert subprocess.run(["grep", "-rqi", "xyzzy", home]).returncode == 1


def test_a_write_that_cannot_get_the_lock_in_time_is_refused_clearly(planner, home, refusal):
    planner.add("First")
    database = Database(load_settings().store_url)
    with closing(sqlite3.connect(home / "teamlore.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        error = refusal(database.write(patience=0.05).__enter__)
        assert planner.recall("first").matched == 1
    database.close()

    assert error.code == "UNAVAILABLE"
    assert "locked for too long" in error.message
