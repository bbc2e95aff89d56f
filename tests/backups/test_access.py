"""A restore brings back no access that was ended, and takes none away."""

from contextlib import closing

import pytest

import teamlore
from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.settings import load_settings
from tests.backups.stores import PASSWORD, accounts_of, assert_logs_are_whole, files_holding, rows, said
from tests.memory.replies import refusal

ANA, BEN, CAI = (f"{name}@example.com" for name in ("ana", "ben", "cai"))
NEW_PASSWORD = "another long passphrase"


@pytest.fixture
def accounts(backend, clock):
    with accounts_of(clock) as accounts:
        yield accounts


def token_of(person):
    return person.link.rpartition("/")[2]


def test_agents_stay_as_they_are(backend, admin, memory_of, backed_up, restored):
    keys = {name: admin.create_agent(name, role="lead", grants=["resolve"]).key for name in "abcd"}
    backed_up()
    admin.revoke_agent("a")
    rotated = admin.rotate_key("b").key
    admin.set_agent("c", role="reader", grants=[])
    added = admin.create_agent("e").key
    before, log = admin.agents(), rows()["events"]

    assert restored().kept.agents == 4
    assert admin.agents() == before
    refusal("REVOKED", memory_of(api_key=keys["a"]).inspect)
    refusal("UNAUTHENTICATED", memory_of(api_key=keys["b"]).inspect)
    refusal("ACCESS_DENIED", memory_of(api_key=keys["c"]).add, "No.")
    for key in (rotated, keys["d"], added):
        assert not memory_of(api_key=key).add("Yes.").replayed
    carried = [{**event, "logged_at": 0} for event in rows()["events"] if event["kind"] != "record.added"]
    assert sorted(carried, key=repr) == sorted(({**event, "logged_at": 0} for event in log), key=repr)


def test_people_stay_as_they_are(accounts, admin, backed_up, restored):
    admin.create_person(ANA, password=PASSWORD, operator=True)
    admin.create_person(BEN, password=PASSWORD, operator=True)
    link = token_of(admin.create_person(CAI))
    signed_out, staying = (accounts.sign_in(BEN, PASSWORD) for _ in range(2))
    removed = accounts.sign_in(ANA, PASSWORD)
    backed_up()
    admin.remove_person(ANA)
    accounts.sign_out(signed_out)
    accounts.change_password(staying, PASSWORD, NEW_PASSWORD)
    admin.set_person(BEN, role="viewer", operator=False)
    joined = accounts.accept(link, PASSWORD)
    waiting = token_of(admin.create_person("dee@example.com"))
    before = admin.people()

    kept = restored().kept
    assert (kept.people, kept.ended_sessions, kept.ended_links) == (4, 2, 1)
    assert admin.people() == before
    for email in (ANA, BEN):
        refusal("UNAUTHENTICATED", accounts.sign_in, email, PASSWORD)
    for session in (signed_out, removed):
        refusal("UNAUTHENTICATED", accounts.person, session)
    refusal("NOT_FOUND", accounts.invitation, link)
    assert accounts.sign_in(BEN, NEW_PASSWORD)
    assert [accounts.person(session).email for session in (staying, joined)] == [BEN, CAI]
    assert accounts.invitation(waiting).email == "dee@example.com"
    assert_logs_are_whole()


def test_a_deleted_workspace_stays_deleted(backend, admin, memory_of, backed_up, restored, home, new_store):
    memory_of(workspace="shop").add("The zebrafinch ledger.")
    backed_up()
    admin.delete_workspace("shop")
    for _ in range(2):
        result = restored()
        assert (result.kept.deleted_workspaces, admin.workspaces()) == (1, [])
        assert "shop stays deleted" in result.notes[0]
    assert files_holding(home, "zebrafinch") == []

    empty = new_store()
    assert "must be ended again" in restored(url=empty).notes[0]
    assert said(memory_of(workspace="shop", database_url=empty)) == ["The zebrafinch ledger."]


def test_workspaces_keep_their_present_names(backend, admin, memory_of, backed_up, restored):
    for name in ("one", "two"):
        memory_of(workspace=name).add(f"Made in {name}.")
    backed_up()
    for old, new in (("one", "spare"), ("two", "one"), ("spare", "two")):
        admin.rename_workspace(old, new)
    restored()
    assert said(memory_of(workspace="one")) == ["Made in two."]


def test_a_store_made_anew_after_a_loss_is_replaced_whole(
    backend, admin, memory_of, backed_up, restored, new_store
):
    memory_of().add("The real thing.")
    admin.create_person(ANA, password=PASSWORD)
    backed_up()
    anew = new_store()
    memory_of(database_url=anew).add("Written before anybody noticed.")
    with teamlore.Admin(database_url=anew) as other:
        other.create_person(BEN, operator=True)
    asked = []
    restored(url=anew, confirm=asked.append)
    assert [(e.discarded.records, "of another store" in e.notes[0]) for e in asked] == [(1, True)]
    assert rows(anew) == rows()


def test_a_store_that_is_behind_takes_what_the_backup_ended(
    backend, admin, memory_of, backed_up, restored, new_store, clock
):
    revoked, rotated = (admin.create_agent(name).key for name in ("a", "b"))
    admin.create_agent("c")
    admin.create_workspace("shop")
    for email in (ANA, BEN, CAI):
        admin.create_person(email, password=PASSWORD)
    backed_up()
    standby = new_store()
    restored(url=standby)
    with accounts_of(clock, standby) as accounts, teamlore.Admin(database_url=standby, clock=clock) as there:
        session = accounts.sign_in(BEN, PASSWORD)
        there.reset_password(CAI, password=NEW_PASSWORD)
        there.set_agent("a", role="reader")
        there.create_workspace("garden")

        admin.revoke_agent("a")
        admin.rotate_key("b")
        admin.delete_workspace("shop")
        admin.create_workspace("garden")
        admin.remove_person(ANA)
        admin.reset_password(BEN, password=NEW_PASSWORD)
        backed_up()
        restored(url=standby)

        refusal("REVOKED", memory_of(api_key=revoked, database_url=standby).inspect)
        refusal("UNAUTHENTICATED", memory_of(api_key=rotated, database_url=standby).inspect)
        garden = admin.workspace("garden").workspace_id
        assert [found.name for found in there.workspaces()] == ["default", "garden", f"garden {garden}"]
        assert [person.email for person in there.people()] == [BEN, CAI]
        refusal("UNAUTHENTICATED", accounts.person, session)
        assert all(accounts.sign_in(email, NEW_PASSWORD) for email in (BEN, CAI))
    assert_logs_are_whole(standby)


def test_a_record_that_was_made_private_is_not_shared_again(backend, planner, builder, backed_up, restored):
    salary = planner.add("The salary is 140k.").record_id
    backed_up()
    planner.add(corrects_record_id=salary, scope="private")

    assert restored().kept.private_records == 1

    assert (builder.recall("salary").matched, builder.inspect().total) == (0, 0)
    assert [item.text for item in planner.recall("salary").items] == ["The salary is 140k."]


def test_a_server_that_is_left_with_no_account_is_told_so(planner, backed_up, restored, tmp_path):
    planner.add("Old.")
    backed_up()
    url = f"sqlite:///{tmp_path / 'server.db'}"
    with closing(Installation(load_settings(database_url=url))) as server:
        Accounts(server).setup_link("")

    assert any("nobody can sign in" in note for note in restored(url=url).notes)
