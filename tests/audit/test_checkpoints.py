"""A log that is rewritten or cut short, with its checkpoints, is caught by what is kept elsewhere."""

import shutil
import stat
import sys

import pytest

from teamlore.audit.trail import Trail
from teamlore.backups.backup import back_up
from teamlore.backups.restore import restore
from teamlore.settings import load_settings
from tests.audit.editing import edit, named
from tests.backups.stores import opened, rows


def cut_off(record_id, size):
    """Leave the store as if nothing had happened after its first `size` events."""
    edit(
        f"DELETE FROM records WHERE id = '{record_id}'",
        f"DELETE FROM events WHERE seq > {size}",
        f"DELETE FROM audit_checkpoints WHERE size > {size}",
        f"UPDATE workspaces SET last_event = {size}",
    )


def test_the_key_is_in_a_private_file_and_not_in_the_store(backend, home, trail_of):
    trail = trail_of()
    made = trail.checkpoint()
    assert (made.number, made.size, trail.checkpoint()) == (1, 2, made)
    key = home / "audit" / "key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert key.read_text().strip() not in repr(rows())
    report = trail.verify()
    assert (report.ok, report.signed_events, report.checkpoints, report.notes) == (True, 2, 1, [])


def test_a_log_cut_short_with_its_checkpoints(backend, person, trail_of, refusal, home):
    trail = trail_of()
    first = trail.checkpoint()
    hidden = person.add("Awkward.").record_id
    second = trail.checkpoint()
    cut_off(hidden, first.size)
    assert named(trail.verify()) == [("audit_checkpoints", "2"), ("events", "3")]
    assert refusal(trail.checkpoint).code == "STALE"
    person.add("Harmless.")
    assert named(trail.verify()) == [("audit_checkpoints", "2"), ("events", "3")]

    shutil.rmtree(home / "audit")
    unaided = trail.verify()
    assert unaided.ok
    assert "Nothing of this log is kept on this machine" in unaided.notes[-1]
    assert named(trail.verify([second])) == [("events", "1 to 3")]
    assert refusal(trail.prove_extension, second).code == "STALE"


def test_a_log_signed_again_by_another_key(person, trail_of, tmp_path):
    person.add("So it was.")
    ours = trail_of().checkpoint()
    edit("UPDATE events SET actor_id = 'agt_other' WHERE seq = 3")
    url = load_settings().store_url
    theirs = trail_of(home=tmp_path / "theirs", database_url=url).checkpoint(fresh=True)

    report = trail_of().verify()
    assert named(report) == [("audit_checkpoints", "1"), ("audit_checkpoints", "1"), ("events", "1 to 3")]
    assert theirs.signer in report.findings[0].problem
    elsewhere = {"home": tmp_path / "third", "database_url": url}
    assert named(trail_of(ours.signer, **elsewhere).verify()) == [("audit_checkpoints", "1")]
    assert ("events", "1 to 3") in named(trail_of(**elsewhere).verify([ours]))


def test_two_machines_can_sign_one_log(person, trail_of, tmp_path, refusal):
    trail_of().checkpoint()
    person.add("More.")
    other = trail_of(home=tmp_path / "other", database_url=load_settings().store_url).checkpoint()
    assert refusal(trail_of().checkpoint).code == "STALE"
    assert trail_of(other.signer).checkpoint().number == 3
    assert named(trail_of().verify()) == []


def test_the_keychain_outlasts_the_home_folder(keychain, person, trail_of, home, monkeypatch, refusal):
    trail = trail_of()
    first = trail.checkpoint()
    hidden = person.add("Awkward.").record_id
    trail.checkpoint()
    assert not (home / "audit" / "key").exists()
    with monkeypatch.context() as locked:
        locked.delenv("TEST_KEYCHAIN")
        assert "keychain" in refusal(trail.checkpoint).message
        assert named(trail.verify()) == []
    cut_off(hidden, first.size)
    shutil.rmtree(home / "audit")
    assert ("events", "3") in named(trail.verify())


def test_checkpoints_narrow_down_an_edit_and_fresh_accepts_it(person, trail_of):
    trail = trail_of()
    for number in range(3):
        trail.checkpoint()
        person.add(f"Record {number}.")
    edit("UPDATE events SET actor_id = NULL WHERE seq = 3")
    assert named(trail.verify()) == [("events", "3")]
    assert trail.checkpoint(fresh=True).number == 1
    assert named(trail.verify()) == []


def test_a_restore_discards_later_checkpoints_and_says_so(backend, person, trail_of, tmp_path, clock):
    trail, file = trail_of(), tmp_path / "backup"
    before = trail.checkpoint()
    back_up(load_settings(), file, clock)
    assert restore(load_settings(), file, None, clock).notes == []
    person.add("Later.")
    after = trail.checkpoint()

    assert "no longer extends" in restore(load_settings(), file, None, clock).notes[0]
    report = trail.verify([before])
    assert report.ok
    assert "A backup was restored" in report.notes[0]
    assert "A backup was restored" in trail.verify([after]).findings[0].problem

    # On another machine, whose own key signed none of it.
    elsewhere = {"home": tmp_path / "new", "database_url": f"sqlite:///{tmp_path / 'new' / 'teamlore.db'}"}
    trail_of(**elsewhere).checkpoint()
    restore(load_settings(**elsewhere), file, None, clock)
    assert named(trail_of(**elsewhere).verify()) == []
    assert trail_of(**elsewhere).checkpoint().number == 2


def test_a_lost_workspace_is_not_made_again(admin, trail_of, refusal):
    lost = trail_of().checkpoint()
    admin.delete_workspace("default")
    assert refusal(trail_of).code == "NOT_FOUND"
    admin.create_workspace("default")
    assert lost.workspace_id in trail_of().verify().notes[-1]
    assert [table for table, _ in named(trail_of().verify([lost]))] == ["workspaces"]


def test_a_check_makes_no_store_to_pass_on(cli, trail_of, home, refusal):
    assert "There is no store" in cli("audit", "verify", code=1).err
    assert not home.exists()
    with opened():
        pass
    assert refusal(Trail, load_settings()).code == "NOT_FOUND"

    with trail_of() as trail:
        trail.checkpoint()
    for file in home.glob("teamlore.db*"):
        file.unlink()
    assert "There is no store" in refusal(trail_of).message
    assert not (home / "teamlore.db").exists()


def test_a_restore_says_when_a_locked_keychain_could_not_follow(
    keychain, person, trail_of, tmp_path, clock, monkeypatch
):
    trail = trail_of()
    trail.checkpoint()
    back_up(load_settings(), tmp_path / "backup", clock)
    person.add("Later.")
    trail.checkpoint()
    with monkeypatch.context() as locked:
        locked.delenv("TEST_KEYCHAIN")
        notes = restore(load_settings(), tmp_path / "backup", None, clock).notes
    assert "checkpoint --fresh" in notes[-1]
    assert not trail.verify().ok
    trail.checkpoint(fresh=True)
    assert trail.verify().ok


@pytest.mark.parametrize("name", ["key", "wsp_*.json"])
def test_a_damaged_file_is_named_and_not_replaced(name, trail_of, home, refusal):
    trail = trail_of()
    trail.checkpoint()
    (file := next((home / "audit").glob(name))).write_text("[" * 100_000)
    assert str(file) in refusal(trail.checkpoint).message
    assert file.read_text() == "[" * 100_000


def test_it_is_for_the_owner_and_needs_its_extra(trail_of, refusal, monkeypatch, home):
    from teamlore.audit import tree

    assert refusal(trail_of, agent="planner").code == "ACCESS_DENIED"
    tree._packed_tree.cache_clear()
    monkeypatch.setitem(sys.modules, "pymerkle", None)
    assert 'pip install ".[audit]"' in refusal(trail_of).message
    assert not home.exists()
