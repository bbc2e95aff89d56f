"""A restore takes memory back, and never the ledger."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import update

from teamlore.store.ledger_tables import totals, usage_reports
from teamlore_rewards import TOKEN
from teamlore_rewards.replay import Replay
from tests.backups.stores import CONTRACT, as_store, fill, publish, rows, said, set_key
from tests.ledger.earning import ALICE, BOB, books_of

LEDGER = (
    *("ledger", "earners", "earnings", "accruals", "totals", "loose_periods", "distributions", "proposals"),
    *("provider_keys", "usage_reports"),
)


def ledger(url=None):
    found = rows(url)
    found["usage_reports"] = sorted(({**row, "pk": 0} for row in found["usage_reports"]), key=repr)
    return {name: found[name] for name in LEDGER}


def line(books):
    """The inputs of every root, from the first."""
    built = sorted(
        rows(books.installation.settings.store_url)["distributions"], key=lambda row: row["number"]
    )
    return [books.treasury.inputs("0x" + row["root"].hex()) for row in built]


def next_total(books):
    """What the next root pays in all, once an outsider has recomputed the whole line."""
    built, replay = publish(books), Replay()
    assert [replay.apply(inputs).tree.root for inputs in line(books)][-1] == built.root
    return built.total


def report(memory, *ids):
    memory.call("usage", {"reports": [{"generationId": id} for id in ids]})


def confirm(books, id):
    with books.installation.database.write() as (connection, _):
        connection.execute(update(usage_reports).filter_by(generation_id=id).values(status="confirmed"))


@pytest.fixture
def books(clock):
    with books_of(clock) as books:
        yield books


def test_all_that_was_earned_settled_and_chosen_since_stays(
    backend, clock, books, backed_up, restored, planner, admin
):
    fill(clock)
    books.enrol("Zoë")
    set_key(books, b"withdrawn", "Zoë")
    books.grant("Zoë", credits=1)
    backed_up()
    old = said(planner)

    books.earn_credit()
    books.rewards().set_payout_address(BOB)
    books.rewards("Zoë").enrol(False)
    set_key(books, None, "Zoë")
    set_key(books, b"replaced")
    books.enrol("new", ALICE)
    set_key(books, b"new", "new")
    report(planner, "gen-2")
    confirm(books, "gen-1")
    publish(books)
    books.grant("new", micros=7)
    now = ledger()

    assert restored().kept.earnings == 2
    assert said(planner) == old
    assert ledger() == now
    admin.delete_workspace("default")
    now = ledger()
    restored()
    assert ledger() == now


def test_a_record_that_earned_after_the_backup_does_not_earn_again(
    backend, books, backed_up, restored, planner, memory_of
):
    books.enrol(address=ALICE)
    planner.add("Deploys are on Tuesdays.")
    backed_up()
    for _ in range(2):
        with memory_of("builder") as builder:
            assert builder.recall("deploys").items
        books.grant(credits=1)
        total = next_total(books)
        restored()
    assert total == 3 * TOKEN


def test_a_standby_takes_the_backups_ledger_and_loses_nothing_of_its_own(
    books, clock, backed_up, restored, file, tmp_path, planner, memory_of
):
    books.enrol(address=ALICE)
    books.enrol("leaving")
    set_key(books, b"old")
    report(planner, "gen-1")
    books.grant(credits=1)
    publish(books)
    backed_up()
    url = as_store(file, tmp_path)

    books.enrol(address=BOB)
    books.rewards("leaving").enrol(False)
    set_key(books, b"new")
    confirm(books, "gen-1")
    books.grant(credits=3)
    publish(books)
    with books_of(clock, url) as standby:
        standby.grant(credits=2)
        clock.advance(minutes=10)
        assert standby.treasury.settle() == 1
        report(memory_of("planner", database_url=url), "gen-2")
        backed_up()

        assert "was behind" in restored(url=url).notes[0]
        ours, theirs = ledger(url), ledger()
        assert [name for name in LEDGER if ours[name] != theirs[name]] == ["earnings", "usage_reports"]
        statuses = {row["generation_id"]: row["status"] for row in ours["usage_reports"]}
        assert statuses == {"gen-1": "confirmed", "gen-2": "pending"}
        assert next_total(standby) == 6 * TOKEN
        assert standby.treasury.proof(BOB).total == str(5 * TOKEN)


def test_a_root_that_was_sent_outweighs_a_larger_total_in_the_backup(
    books, clock, backed_up, restored, file, tmp_path
):
    books.enrol(address=ALICE)
    backed_up()
    url = as_store(file, tmp_path)
    books.grant(credits=3)
    clock.advance(minutes=10)
    books.treasury.settle()
    backed_up()
    with books_of(clock, url) as successor:
        successor.grant(credits=1)
        sent = publish(successor)
        restored(url=url)
        assert successor.treasury.distribution(sent.root) == sent
        assert successor.treasury.proof(ALICE).total == str(TOKEN)
        clock.advance(minutes=10)
        assert next_total(successor) == 4 * TOKEN


def test_totals_that_were_edited_give_way_to_the_backups_and_no_earning_is_lost(
    books, clock, backed_up, restored
):
    books.enrol(address=ALICE)
    books.grant(credits=2)
    publish(books)
    backed_up()
    books.grant(credits=1)
    clock.advance(minutes=10)
    books.treasury.settle()
    books.rewards().enrol(False)
    with books.installation.database.write() as (connection, _):
        connection.execute(update(totals).values(total="1"))
    assert "are damaged" in restored().notes[0]
    assert (next_total(books), books.rewards().summary().enrolled) == (3 * TOKEN, False)


def test_a_new_store_keeps_the_ledger_that_it_rebuilt(books, clock, backed_up, restored, tmp_path):
    books.enrol(address=ALICE)
    set_key(books, b"sealed")
    backed_up()
    books.enrol(address=BOB)
    books.grant(credits=2)
    publish(books)
    url = f"sqlite:///{tmp_path / 'anew.db'}"
    with books_of(clock, url) as anew:
        anew.treasury.rebuild(line(books))
        anew.treasury.bind(1, CONTRACT)
        restored(url=url)
        summary = anew.rewards().summary()
        assert (summary.enrolled, summary.payout_address.lower()) == (True, BOB)
        assert (line(anew), ledger(url)["provider_keys"]) == (line(books), ledger()["provider_keys"])


def test_another_stores_ledger_is_replaced_after_a_warning(books, clock, backed_up, restored, tmp_path):
    books.enrol(address=ALICE)
    backed_up()
    url, asked = f"sqlite:///{tmp_path / 'other.db'}", []
    with books_of(clock, url) as other:
        other.enrol(address=BOB)
        other.grant(credits=1)
        publish(other)
    restored(url=url, confirm=asked.append)
    assert "ledger of rewards goes too" in asked[0].notes[1]
    assert ledger(url) == ledger()


@pytest.mark.parametrize(("table", "readable"), [("contents", True), ("usage_reports", False)])
def test_a_damaged_store_keeps_its_ledger_whole_or_not_at_all(
    table, readable, clock, backed_up, restored, home
):
    fill(clock)
    backed_up()
    old = ledger()
    with books_of(clock) as books:
        books.grant(credits=1)
        publish(books)
    now = ledger()
    with closing(sqlite3.connect(home / "teamlore.db")) as driver:
        [(page,)] = driver.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,))
    with (home / "teamlore.db").open("r+b") as store:
        store.seek((page - 1) * 4096)
        store.write(b"\xff" * 4096)
    notes = " ".join(restored().notes)
    assert (ledger(), "publisher rebuild" in notes) == ((now, False) if readable else (old, True))


def test_a_ledger_whose_workspaces_are_all_deleted_is_still_backed_up(
    books, admin, backed_up, restored, tmp_path
):
    books.enrol(address=ALICE)
    books.grant(credits=2)
    publish(books)
    admin.delete_workspace("default")
    holds = backed_up().holds
    assert (holds.workspaces, holds.people, holds.earnings) == (0, 0, 2)
    restored(url=(url := f"sqlite:///{tmp_path / 'anew.db'}"))
    assert ledger(url) == ledger()
