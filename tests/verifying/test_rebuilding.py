"""A ledger that went back to an old backup is rebuilt from the published inputs, and pays nothing twice."""

import shutil

import pytest

import teamlore
from teamlore.backups.backup import back_up
from teamlore.backups.restore import restore
from teamlore.ledger.earnings import Earning, earn, generation_ticket
from teamlore.settings import load_settings
from teamlore.times import to_micros
from teamlore_publisher.archive import Archive
from teamlore_publisher.verifying.rebuilding import Rebuilding
from teamlore_publisher.verifying.sources import Folder, Library
from teamlore_rewards import TOKEN
from tests.ledger.earning import ALICE, BOB, CAROL, books_of
from tests.ledger.published import totals


def confirm(books, workspace):
    id = books.rewards(workspace).summary().workspace_id
    earning = Earning(
        generation_ticket("openrouter", "gen-1"), id, "spend", 10**6, "agt", to_micros(books.clock())
    )
    with books.installation.database.write() as (connection, _):
        return earn(connection, earning)


def recall(clock):
    with teamlore.Memory(agent="builder", clock=clock, background=False) as builder:
        assert builder.recall("queue").items


@pytest.mark.parametrize("settles_first", [False, True], ids=["at once", "after the old ledger went on"])
def test_a_rebuilt_ledger_goes_on_from_the_chain(
    backend, new_store, world, planner, clock, tmp_path, monkeypatch, settles_first
):
    planner.add("The queue runs on Redis.")
    world.publish()
    back_up(load_settings(), tmp_path / "old.backup")
    # All this is lost with the store: a credit, a generation, a burst, an address and a workspace.
    recall(clock)
    assert confirm(world.books, "default")
    world.books.grant(credits=10)
    world.books.rewards("second").set_payout_address(CAROL)
    world.books.enrol("third"), world.books.grant("third", credits=1)
    world.publish(), world.publish(mature=False)
    published = world.books.treasury.status()

    monkeypatch.setenv("TEAMLORE_DATABASE_URL", new_store())
    restore(load_settings(), tmp_path / "old.backup", None)
    with books_of(clock) as books:
        books.grant("second", credits=1)
        if settles_first:
            recall(clock)
            assert confirm(books, "second")
            clock.advance(minutes=10)
            assert books.treasury.settle()
            books.treasury.build()
        archive = Archive.of(load_settings())
        arguments = (books.installation, world.deployed.contract, Library(Folder(archive), archive))
        Rebuilding(*arguments).run()
        assert not Rebuilding(*arguments).is_needed
        rebuilt = books.treasury.status()
        assert (rebuilt.latest_root, rebuilt.total, rebuilt.held) == (
            published.latest_root,
            published.total,
            str(TOKEN),
        )

        recall(clock)
        assert not confirm(books, "second")
        clock.advance(hours=1)
        books.treasury.settle()
        assert totals(books) == {ALICE: 15 * TOKEN, BOB: 2 * TOKEN, CAROL: 5 * TOKEN}


def test_an_address_that_was_set_after_the_restore_outlasts_the_rebuild(
    backend, world, clock, new_store, tmp_path
):
    world.publish()
    back_up(load_settings(), tmp_path / "old.backup")
    world.publish()
    restore(load_settings(database_url=(url := new_store())), tmp_path / "old.backup", None)
    with books_of(clock, url) as books:
        books.rewards().set_payout_address(CAROL)
        archive = Archive.of(load_settings())
        Rebuilding(books.installation, world.deployed.contract, Library(Folder(archive), archive)).run()
        books.grant(credits=1)
        clock.advance(minutes=10)
        books.treasury.settle()
        assert totals(books) == {ALICE: 2 * TOKEN, BOB: 4 * TOKEN, CAROL: TOKEN}


def test_the_command_asks_first_and_changes_nothing_unless_every_root_passes(world, cli, home, tmp_path):
    first, second = world.publish(), world.publish()
    copy = shutil.copytree(home / "reward-inputs", tmp_path / "copy")
    env = world.deployed.env() | {"TEAMLORE_HOME": str(tmp_path / "new")}
    command = ("publisher", "rebuild", "--from", copy)
    whole = Archive(copy).get(first.root)
    Archive(copy).put(first.root, whole[:-1])
    assert "Nothing was changed" in cli(*command, "--yes", env=env, code=1).err
    Archive(copy).put(first.root, whole)
    assert "--yes" in cli(*command, env=env, code=1).err
    assert cli(*command, "--yes", "--json", env=env).json == {"rebuilt": True, "total": str(second.total)}
    assert cli("rewards", "verify", "--json", env=env).json["ok"]
