"""A SQLite store whose files were harmed says so, and never passes for whole."""

import shutil
import stat

import pytest

from teamlore.health import check_store
from teamlore.settings import load_settings
from teamlore.store.sqlite import SqliteBackend

PAGE = 4096


def overwrite(home, at, data):
    """`at` gives the place from the file's bytes."""
    content = (file := home / "teamlore.db").read_bytes()
    start = at(content)
    file.write_bytes(content[:start] + data + content[start + len(data) :])


def doctor():
    return check_store(load_settings())


@pytest.fixture
def written(planner):
    planner.add("long " * 3_000 + "THE END")
    planner.close()


def test_a_schema_that_is_no_longer_text_is_damage(written, planner, home, refusal):
    overwrite(home, lambda content: content.index(b"CREATE TABLE contents") + 7, b"\xff\xfe" * 4)

    error = refusal(planner.recall)

    assert (error.code, "teamlore restore FILE" in error.message) == ("UNAVAILABLE", True)


def test_so_is_a_record_that_is_no_longer_text(written, planner, home, refusal):
    overwrite(home, lambda content: content.rindex(b"THE END"), b"\xff")

    error = refusal(planner.export)

    assert (error.code, "damaged" in error.message, "long" in error.message) == ("UNAVAILABLE", True, False)


@pytest.mark.parametrize("inside", [b"THE END", b"planner"])
def test_the_doctor_finds_a_blank_page_and_says_what_to_do(written, home, inside):
    assert doctor().status == "ok"
    overwrite(home, lambda content: content.rindex(inside) // PAGE * PAGE, bytes(PAGE))

    check = doctor()

    assert (check.status, "teamlore restore FILE" in check.detail) == ("failed", True)


@pytest.mark.parametrize("emptied", [True, False])
def test_lost_changes_are_warned_of_and_the_doctor_reports_them_once(
    written, planner, home, tmp_path, caplog, emptied
):
    shutil.copyfile(home / "teamlore.db", tmp_path / "earlier")
    planner.add("This one is lost.")
    planner.close()
    (home / "teamlore.db").write_bytes(b"" if emptied else (tmp_path / "earlier").read_bytes())

    planner.add("Work goes on.")

    assert "has lost changes" in caplog.text
    assert "has lost changes" in doctor().detail
    assert doctor().status == "ok"


def test_a_store_that_was_deleted_starts_anew_without_a_warning(written, planner, home, caplog):
    (home / "teamlore.db").unlink()

    planner.add("A fresh start.")

    assert (doctor().status, caplog.text) == ("ok", "")


def test_a_crash_just_after_a_workspace_is_deleted_is_no_loss(written, admin, monkeypatch, caplog):
    follow_up = SqliteBackend.follow_up
    with monkeypatch.context() as crashing:
        crashing.setattr(SqliteBackend, "follow_up", lambda *given: (follow_up(*given), lambda: None)[1])
        admin.delete_workspace("default")

    assert (doctor().status, caplog.text) == ("ok", "")


def test_files_made_while_the_store_was_read_only_do_not_keep_it_so(written, planner, home):
    (index := home / "teamlore.db-shm").write_bytes(bytes(32_768))
    index.chmod(0o400)

    planner.add("Writable again.")

    assert stat.S_IMODE(index.stat().st_mode) == 0o600
