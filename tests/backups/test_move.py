"""From SQLite to PostgreSQL."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore.backups import move as moving
from teamlore.settings import load_settings
from tests.backups.stores import PASSWORD, accounts_of, fill, rows, said
from tests.memory.replies import refusal


@pytest.fixture
def blank(postgres):
    with postgres.scratch():
        yield postgres.new_database(migrated=False)


def test_one_command_moves_everything(blank, postgres, clock, cli, memory_of, home):
    key, session = fill(clock)
    before = rows()
    done = cli("move", blank)
    assert postgres.password not in done.out + done.err
    assert f"saved in {home / 'config.toml'}" in done.out
    assert (home / "config.toml").stat().st_mode & 0o777 == 0o600
    assert load_settings().store_url == blank
    assert rows() == before

    id = memory_of(api_key=key).add("Written in PostgreSQL.").record_id
    [origin] = [event["origin_id"] for event in rows()["events"] if event["subject_id"] == id]
    assert origin not in {event["origin_id"] for event in before["events"]}
    assert cli("recall", "queue Redis", "--json").json["items"]
    with accounts_of(clock) as accounts:
        assert accounts.person(session) == accounts.person(accounts.sign_in("ana@example.com", PASSWORD))
    assert "Only a SQLite store" in cli("move", blank, code=1).err


def test_no_write_lands_in_the_old_store(blank, planner, memory_of, monkeypatch):
    planner.add("Before.")
    old = load_settings().store_url
    replace_rows, waiting = moving.replace_rows, []

    def with_a_writer_waiting(source, target):
        waiting.append(pool.submit(planner.add, "During."))
        with pytest.raises(TimeoutError):
            waiting[0].result(0.3)
        replace_rows(source, target)

    monkeypatch.setattr(moving, "replace_rows", with_a_writer_waiting)
    with ThreadPoolExecutor() as pool:
        moving.move(load_settings(), blank)
    refusal("UNAVAILABLE", waiting[0].result)
    refusal("UNAVAILABLE", planner.add, "After.")
    refusal("UNAVAILABLE", memory_of(database_url=old).inspect)
    assert said(memory_of()) == ["Before."]


def test_a_store_named_by_the_environment_saves_no_setting(blank, memory_of, cli, home, tmp_path):
    url = f"sqlite:///{tmp_path / 'own.db'}"
    memory_of(database_url=url).add("Mine.")
    result = cli("move", blank, "--json", env={"TEAMLORE_DATABASE_URL": url}).json
    assert result["notes"][0].startswith("Set TEAMLORE_DATABASE_URL")
    assert "savedIn" not in result
    assert not (home / "config.toml").exists()


def test_a_refused_move_leaves_both_stores_as_they_were(blank, postgres, planner, memory_of, cli, home):
    planner.add("Ours.")
    theirs = memory_of(database_url=blank)
    theirs.add("Theirs.")
    foreign = postgres.new_database(migrated=False)
    postgres.sql("CREATE TABLE orders (id int)", foreign)
    secret = postgres.password
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url in (
            blank,
            foreign,
            blank.replace(secret, f"{secret}wrong"),
            blank.replace(f":{postgres.port}/", f":{deaf.getsockname()[1]}/"),
            blank.replace("postgresql://", "mysql://"),
            blank.replace("postgresql://", "postgresql:"),
        ):
            done = cli("move", url, "--json", "--debug", code=1)
            assert done.json["error"]["code"] in ("VALIDATION", "UNAVAILABLE")
            assert secret not in done.out + done.err
    assert said(theirs) == ["Theirs."]
    assert not planner.add("Still ours.").replayed
    assert not (home / "config.toml").exists()
