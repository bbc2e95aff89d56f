"""Passphrases, the keychain, and rotation."""

import json
import zlib

import pytest

from teamlore import ErrorCode, TeamloreError
from teamlore.snapshots.backends.folder import Folder
from teamlore.snapshots.keys import unlock
from teamlore.snapshots.shards import Head, new_label, seal, verified
from tests.snapshots.machines import MARKER, PASSPHRASE, plaintext, sync


def test_an_address_and_the_twelve_words_are_all_that_a_restore_needs(new_machine, folder, refusal):
    one, other = new_machine(), new_machine()
    sheet = one.snapshots.init(str(folder))
    assert len(sheet.passphrase.split()) == 12
    assert (sheet.in_keychain, "TEAMLORE_PASSPHRASE" in sheet.notes[0]) == (False, True)
    assert sheet.passphrase not in repr(sheet)
    assert refusal(one.snapshots.push).details["reason"] == "passphraseNeeded"
    one().add("Kept")
    one.snapshots.push(passphrase=sheet.passphrase)

    wrong = refusal(other.snapshots.restore, str(folder), sheet.address, passphrase=sheet.passphrase + "s")
    assert (wrong.code, wrong.message[:24]) == (ErrorCode.UNAUTHENTICATED, "The passphrase is wrong.")
    as_typed = " " + sheet.passphrase.replace(" ", "  \n", 3) + "\r\n"
    assert other.snapshots.restore(str(folder), sheet.address, passphrase=as_typed).records == 1


def test_keys_rest_in_the_keychain_and_the_passphrase_nowhere(keychain, new_machine, folder, refusal):
    machine = new_machine()
    sheet = machine.snapshots.init(str(folder))
    assert sheet.in_keychain
    assert machine.snapshots.push().shards == 2
    (entry,) = keychain.iterdir()
    stored = b"".join(file.read_bytes() for file in machine.home.iterdir())
    assert sheet.passphrase.encode() not in stored + bytes.fromhex(entry.read_text())
    assert bytes.fromhex(entry.read_text()) not in stored
    # Or somebody who checks a recovery sheet would be told that a wrong one is good.
    assert refusal(machine.snapshots.verify, passphrase="wrong").details["reason"] == "wrongPassphrase"


@pytest.mark.parametrize(
    "weak",
    [
        " ",
        "hunter2",
        "Summer2026!Summer2026!",
        "a" * 200,
        "word " * 12,
        "correct horse battery staple",
        "1234567890" * 4,
    ],
    ids=lambda weak: weak[:20],
)
def test_a_weak_passphrase_is_refused(weak, new_machine, folder, refusal):
    assert (
        refusal(new_machine().snapshots.init, str(folder), passphrase=weak).details["reason"]
        == "weakPassphrase"
    )
    assert not folder.exists()


def test_a_second_init_replaces_nothing(laptop, folder, refusal):
    assert laptop.address in refusal(laptop.snapshots.init, str(folder)).message


def test_what_follows_a_rotation_is_closed_to_the_old_passphrase(laptop, restored, shard_files, refusal):
    laptop().add("Before")
    laptop.snapshots.push()
    sheet = laptop.snapshots.rotate()
    laptop().add("After")
    laptop.snapshots.push(passphrase=sheet.passphrase)

    first, *_, before, _, after = (verified(file.read_bytes(), laptop.address) for file in shard_files())
    old = unlock([first], PASSPHRASE)
    assert b"Before" in old.open(before)
    assert not [key for key in old.by_id.values() if after.opens_with(key)]
    assert "it was replaced" in refusal(restored).message
    assert restored(passphrase=sheet.passphrase).export() == laptop.export()
    assert "has been used" in refusal(laptop.snapshots.rotate, new_passphrase=PASSPHRASE).message


def test_another_machine_pushes_nothing_under_a_replaced_key(laptop, desktop, shard_files, refusal):
    sheet = laptop.snapshots.rotate()
    laptop.snapshots.push(passphrase=sheet.passphrase)
    desktop().add("Later")
    published = shard_files()
    assert refusal(desktop.snapshots.push).code == ErrorCode.UNAUTHENTICATED
    assert shard_files() == published
    desktop.snapshots.push(passphrase=sheet.passphrase)
    assert laptop.snapshots.pull(passphrase=sheet.passphrase).records == 1


def test_rotations_that_cross_lose_nothing(laptop, desktop, restored, tmp_path, monkeypatch, refusal):
    def at(name):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.setenv("TEST_KEYCHAIN", str(tmp_path / name))

    at("ours")
    ours = laptop.snapshots.rotate().passphrase
    at("theirs")
    theirs = desktop.snapshots.rotate().passphrase
    desktop().add("From the desktop")
    desktop.snapshots.push()
    at("ours")
    laptop().add("From the laptop")
    with pytest.raises(TeamloreError):
        laptop.snapshots.push()
    laptop.snapshots.push(passphrase=theirs)
    assert "Rotate again" in laptop.snapshots.pull().notes[0]
    at("third")
    assert "both passphrases" in refusal(restored, passphrase=ours).message
    assert restored(passphrase=theirs).result.records == 2
    at("ours")
    single = laptop.snapshots.rotate().passphrase
    laptop.snapshots.push()
    at("fourth")
    assert restored(passphrase=single).result.records == 2


def test_a_fresh_history_has_no_forgotten_text_and_others_follow_it(
    laptop, desktop, folder, new_machine, refusal
):
    record = laptop().add(MARKER)
    sync(laptop, desktop)
    desktop().add("Pushed by the desktop")
    desktop.snapshots.push()
    desktop().add("Not pushed yet")
    laptop().forget(record_id=record.record_id)

    new = PASSPHRASE + " walnut"
    sheet = laptop.snapshots.rotate(fresh=True, new_passphrase=new)
    laptop.snapshots.push(passphrase=new)
    assert sheet.address != laptop.address
    assert refusal(desktop.snapshots.push).details["reason"] == "ended"
    desktop.snapshots.restore(str(folder), sheet.address, passphrase=new, merge=True)
    desktop.snapshots.push(passphrase=new)

    laptop.address = sheet.address
    assert MARKER not in plaintext(laptop, sorted((folder / sheet.address).iterdir()), new)
    third = new_machine()
    third.snapshots.restore(str(folder), sheet.address, passphrase=new)
    assert third.export() == desktop.export()
    assert [r["text"] for r in third.export()["records"]] == ["", "Pushed by the desktop", "Not pushed yet"]
    assert MARKER not in json.dumps(desktop.export())


def test_starting_afresh_clears_the_keychain_of_the_old_keys(keychain, laptop):
    old = set(keychain.iterdir())
    laptop.snapshots.rotate(fresh=True)
    assert len(old) == len(set(keychain.iterdir()) - old) == len(list(keychain.iterdir())) == 1


def test_a_lost_passphrase_is_mended_by_starting_afresh(new_machine, folder):
    one, other = new_machine(), new_machine()
    one.snapshots.init(str(folder))
    one().add("Kept")
    sheet = one.snapshots.rotate(fresh=True)
    one.snapshots.push(passphrase=sheet.passphrase)
    assert other.snapshots.restore(str(folder), sheet.address, passphrase=sheet.passphrase).records == 1
    assert [note for note in sheet.notes if "could not be marked" in note]


def test_rotations_that_cross_are_mended_without_a_keychain(laptop, desktop, restored, refusal):
    ours, theirs = (machine.snapshots.rotate().passphrase for machine in (laptop, desktop))
    desktop().add("From the desktop")
    desktop.snapshots.push(passphrase=theirs)
    assert "one on each line" in refusal(laptop.snapshots.push, passphrase=ours).message
    both = f"{ours}\n{theirs}"
    laptop.snapshots.push(passphrase=both)
    assert restored(passphrase=both).result.records == 1
    single = laptop.snapshots.rotate(passphrase=both).passphrase
    laptop.snapshots.push(passphrase=single)
    assert restored(passphrase=single).result.records == 1


def test_a_replaced_key_cannot_be_put_back_in_force(keychain, laptop, folder, shard_files, refusal):
    first = verified(shard_files()[0].read_bytes(), laptop.address)
    old, wrapping_key = unlock([first], None), bytes.fromhex(next(keychain.iterdir()).read_text())
    laptop.snapshots.rotate(), laptop.snapshots.push()
    new = verified(shard_files()[-1].read_bytes(), laptop.address).header
    # All that this takes is the replaced passphrase, and room in the folder.
    header = {"kind": "keys", "part": 1, "parts": 1, "at": new.at + 1, "kdf": first.header.kdf}
    packed = zlib.compress(first.open(wrapping_key))
    again = seal(
        packed, old.signer, wrapping_key, new_label(), Head(), key=old.current, replaces=[new.key], **header
    )
    (folder / laptop.address / f"{again.name}.shard").write_bytes(again.data)
    published = shard_files()
    laptop().add(MARKER)
    assert again.name in refusal(laptop.snapshots.push).message
    assert shard_files() == published
    laptop.snapshots.rotate(fresh=True)
    assert laptop.snapshots.push().full


def test_a_fresh_start_that_is_cut_short_leaves_no_history_without_a_sheet(laptop, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Folder, "put", interrupt)
        with pytest.raises(KeyboardInterrupt):
            laptop.snapshots.rotate(fresh=True)
    assert laptop.snapshots.status().address == laptop.address
    laptop.snapshots.rotate(fresh=True)
    assert len(list((folder / laptop.address).glob("*-end-*"))) == 1


def test_a_fresh_start_in_an_unusable_place_ends_nothing(laptop, shard_files, refusal):
    published = shard_files()
    assert (
        "cannot be used"
        in refusal(laptop.snapshots.rotate, fresh=True, destination=str(published[0])).message
    )
    assert shard_files() == published
