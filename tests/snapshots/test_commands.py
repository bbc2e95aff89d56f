"""`teamlore snapshot`, as real processes where that matters."""

import json
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from teamlore import Admin, Memory
from teamlore.settings import load_settings
from teamlore.snapshots.backends.arweave import PERMANENCE_WARNING
from teamlore.snapshots.health import check_snapshots
from teamlore_cli.main import run
from tests.arweave.fake import HANG
from tests.conftest import Run
from tests.snapshots.machines import PASSPHRASE, state
from tests.snapshots.test_background import until

COMMAND = [sys.executable, "-m", "teamlore_cli", "snapshot"]
ANOTHER = "walnut ferry cobalt thimble prairie anvil comet"


@pytest.fixture
def snapshot(capsys):
    """Runs the command in this process, which has no terminal."""

    def command(*arguments, code=0):
        done = Run(run(["snapshot", *map(str, arguments)]), *capsys.readouterr())
        assert done.code == code, done
        return done

    return command


def on_a_terminal(*arguments, answers):
    """Types each answer once its prompt shows. Returns the exit code and all that the terminal showed."""
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
    )
    os.close(terminal)
    shown, answered, answers = b"", 0, list(answers)
    with suppress(OSError):
        while select.select([keyboard], [], [], 60)[0] and (chunk := os.read(keyboard, 4096)):
            shown += chunk
            # What is typed before a hidden prompt's last space is thrown away.
            if answers and answers[0][0].encode() in shown[answered:] and shown.endswith(b": "):
                answered = len(shown)
                os.write(keyboard, f"{answers.pop(0)[1]}\n".encode())
    os.close(keyboard)
    assert answers == [], shown
    return process.wait(60), shown.decode()


def field(text, label):
    [line] = [line for line in text.splitlines() if line.startswith(f"  {label} ")]
    return line.removeprefix(f"  {label}").strip()


def test_two_homes_sync_from_nothing_but_the_sheet(cli, keychain, tmp_path):
    other = {"TEAMLORE_HOME": str(tmp_path / "other"), "TEST_KEYCHAIN": str(tmp_path / "other keychain")}
    (tmp_path / "other keychain").mkdir()
    with Memory(agent="planner", workspace="shop") as planner:
        state(planner, "redis")
    sheet = cli("snapshot", "init", "--to", "my drive", "--workspace", "shop").out
    passphrase, restore = field(sheet, "Passphrase"), shlex.split(field(sheet, "teamlore"))
    assert (len(passphrase.split()), field(sheet, "Destination")) == (12, str(tmp_path / "my drive"))
    assert sheet.index(passphrase) < sheet.index("Pushed a full snapshot")

    restored = cli(*restore, env={**other, "TEAMLORE_PASSPHRASE": passphrase}).out
    assert all(said in restored for said in ("1 record", "teamlore agent create", "teamlore person create"))
    with Memory(agent="builder", workspace="shop", home=tmp_path / "other") as builder:
        conflict = state(builder, "rabbit").conflicts[0].id
    assert cli("snapshot", "push", "--workspace", "shop", "--json", env=other).json["shards"] == 1
    pulled = cli("snapshot", "pull", "--workspace", "shop").out
    assert f"Open conflicts: {conflict}. See them with: teamlore conflicts --workspace shop" in pulled
    with Memory(workspace="shop") as here, Memory(workspace="shop", home=tmp_path / "other") as there:
        assert here.export() == there.export()


def test_the_default_folder_is_in_the_home_and_it_says_so(snapshot, home):
    made = snapshot("init", "--json").json
    assert (made["destination"], made["pushed"], made["push"]["shards"]) == (str(home / "snapshots"), True, 2)
    assert len(made["passphrase"].split()) == 12
    assert all(said in " ".join(made["notes"]) for said in ("must live elsewhere", "TEAMLORE_PASSPHRASE"))
    assert snapshot("push", "--json", code=1).json["error"]["details"] == {"reason": "passphraseNeeded"}
    assert "already has snapshots" in snapshot("init", code=1).err


def test_a_history_is_pushed_checked_rotated_and_stopped(snapshot, folder, tmp_path, monkeypatch):
    assert "teamlore snapshot init --to FOLDER" in snapshot("status").out
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    sheet = snapshot("init", "--to", folder, "--messages").out
    assert (field(sheet, "Passphrase"), field(sheet, "Messages")) == (
        "(the one in TEAMLORE_PASSPHRASE)",
        "included",
    )
    assert "Nothing new to push" in snapshot("push").out
    with Memory() as person:
        person.add("One change.")
    assert field(snapshot("status").out, "Waiting") == "1 change"
    compacted = snapshot("compact")
    assert ("a full snapshot" in compacted.out, compacted.err) == (True, "")
    head = field(snapshot("status").out, "Head")
    assert f"head {head}" in snapshot("verify", "--head", head).out
    assert "older than it should be" in snapshot("pull", "--head", "0" * 64, code=1).err

    rotated = snapshot("rotate", "--json").json
    assert (rotated["address"], rotated["pushed"]) == (field(sheet, "Address"), True)
    assert "it was replaced" in snapshot("push", code=1).err
    assert "Last problem: That passphrase" in snapshot("status").out
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", rotated["passphrase"])
    assert "Nothing new to pull" in snapshot("pull").out
    assert "problem" not in snapshot("status", "--json").json

    assert "--fresh" in snapshot("rotate", "--no-messages", code=1).err
    monkeypatch.setenv("TEAMLORE_NEW_PASSPHRASE", ANOTHER)
    fresh = snapshot("rotate", "--fresh", "--to", tmp_path / "new", "--no-messages", "--json").json
    assert (fresh["pushed"], fresh["messages"], "passphrase" in fresh) == (True, False, False)
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", ANOTHER)
    again = snapshot("stop").out.partition("teamlore snapshot ")[2]
    assert "have ended" in snapshot("status").out
    snapshot(*shlex.split(again))
    assert snapshot("status", "--json").json["ended"] is False


def test_restore_passes_on_merge_and_salvage(snapshot, laptop, folder, shard_files):
    laptop("planner").add("Whole."), laptop.snapshots.push()
    laptop("planner").add("Damaged."), laptop.snapshots.push()
    restore = ("restore", "--from", folder, "--address", laptop.address)
    with Memory() as person:
        person.add("Already here.")
    assert "--merge" in snapshot(*restore, code=1).err
    assert snapshot(*restore, "--merge", "--json").json["records"] == 2
    shard_files()[-1].write_bytes(b"damaged")
    restore = (*restore, "--home", folder.parent / "third")
    assert shard_files()[-1].stem in snapshot(*restore, code=1).err
    assert snapshot(*restore, "--salvage", "--json").json["records"] == 1


def test_an_address_may_begin_with_a_dash(snapshot, tmp_path):
    refused = snapshot("restore", "--from", tmp_path, "--address", "-" + "A" * 42, "--json", code=1)
    assert refused.json["error"]["code"] == "NOT_FOUND"


def test_an_agent_is_refused_and_a_mistyped_workspace_is_not_made(snapshot, monkeypatch):
    assert snapshot("status", "--workspace", "shpo", "--json", code=1).json["error"]["code"] == "NOT_FOUND"
    with Admin() as admin:
        assert admin.workspaces() == []
    monkeypatch.setenv("TEAMLORE_AGENT", "planner")
    assert snapshot("init", "--json", code=1).json["error"]["code"] == "ACCESS_DENIED"


def test_passphrases_are_typed_unseen_and_asked_for_again(snapshot, folder, tmp_path):
    assert "needs a terminal" in snapshot("init", "--own-passphrase", code=1).err
    twice = [("New passphrase", PASSPHRASE), ("confirmation", PASSPHRASE)]
    code, shown = on_a_terminal("init", "--to", folder, "--own-passphrase", answers=twice)
    assert (code, "Pushed" in shown, PASSPHRASE in shown) == (0, True, False)

    restore = (
        "restore",
        "--from",
        folder,
        "--address",
        field(shown, "Address"),
        "--home",
        tmp_path / "other",
    )
    code, shown = on_a_terminal(*restore, answers=[("Passphrase:", ANOTHER), ("Passphrase:", PASSPHRASE)])
    assert (code, "is wrong" in shown, "Restored" in shown, PASSPHRASE in shown) == (0, True, True, False)

    code, shown = on_a_terminal("rotate", "--fresh", answers=[("Current passphrase", PASSPHRASE)])
    assert (code, len(list(folder.glob("*/*-end-*.shard")))) == (0, 1)


def test_nothing_is_set_to_go_to_arweave_without_consent(snapshot, fake_arweave, folder, keychain):
    assert PERMANENCE_WARNING in snapshot("init", "--to", " Arweave", code=1).err
    code, shown = on_a_terminal("init", "--to", "arweave", answers=[("[y/N]", "")])
    assert (code, PERMANENCE_WARNING in shown, "address" in snapshot("status", "--json").json) == (
        1,
        True,
        False,
    )
    address = snapshot("init", "--to", folder, "--json").json["address"]
    for command in (
        ("rotate", "--fresh", "--to", "arweave"),
        ("restore", "--from", "arweave", "--address", address, "--merge"),
    ):
        assert snapshot(*command, "--json", code=1).json["error"]["details"] == {"reason": "consentNeeded"}
    assert fake_arweave.turbo.asked == fake_arweave.gateway.asked == []

    code, shown = on_a_terminal("rotate", "--fresh", "--to", "arweave", answers=[("[y/N]", "y")])
    assert (code, len(fake_arweave.items)) == (0, 2)
    assert "--yes" in snapshot("rotate", "--fresh", code=1).err


def test_a_402_leaves_a_sheet_and_a_queue_and_status_follows_it(snapshot, fake_arweave, keychain):
    fake_arweave.turbo.free = 0
    done = snapshot("init", "--to", "arweave", "--yes")
    wallet = field(done.out, "Wallet").split()[0]
    assert PERMANENCE_WARNING in done.err
    assert (f"top-up --address {wallet}" in done.out, "is queued" in done.out) == (True, True)
    shown = snapshot("status").out
    assert (field(shown, "Queued")[:7], "Last problem: Turbo's free allowance" in shown) == ("1 shard", True)
    assert snapshot("push", "--json", code=1).json["error"]["details"]["reason"] == "allowance"

    fake_arweave.turbo.free = 10 * 2**20
    assert "spends allowance" in snapshot("compact").err
    status = snapshot("status", "--json").json
    assert (status["accepted"]["shards"], status["allowance"]["used"]) == (2, fake_arweave.turbo.used[wallet])
    fake_arweave.turbo.finalize()
    assert field(snapshot("status", "--offline").out, "Final") == "0 shards"
    shown = snapshot("status").out
    assert (field(shown, "Final")[:8], "used of 10.0 MiB" in field(shown, "Allowance")) == ("2 shards", True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_passphrase_is_out_before_a_push_that_is_cut_short(how, snapshot, fake_arweave, monkeypatch):
    fake_arweave.turbo.down = HANG
    arguments = [*COMMAND, "init", "--to", "arweave", "--yes", "--json"]
    # A test run in the background inherits an ignored SIGINT, which a handler resets.
    ignored = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, ignored)
    until(lambda: fake_arweave.turbo.posted)
    process.send_signal(how)
    out, err = process.communicate(timeout=60)
    sheet = json.loads(out if how == signal.SIGINT else f'{out}"pushed":false}}')
    assert (sheet["pushed"], "Traceback" in err) == (False, False)

    fake_arweave.turbo.down = False
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", sheet["passphrase"])
    assert snapshot("push", "--json").json["shards"] == 2


def test_the_doctor_tells_of_missing_keys_problems_and_old_changes(laptop, clock, folder, monkeypatch, cli):
    def found():
        [check] = check_snapshots(load_settings(home=laptop.home), clock)
        return check.detail if check.status == "warning" else check.status

    assert check_snapshots(load_settings(), clock) == []
    clock.advance(days=3)
    laptop("planner").add("New.")
    assert found() == "ok"
    clock.advance(hours=25)
    assert "over a day" in found()
    moved = folder.rename(folder.with_name("moved"))
    with pytest.raises(Exception, match="cannot be used"):
        laptop.snapshots.push()
    assert "Last problem: The snapshot folder" in found()
    moved.rename(folder), laptop.snapshots.push()
    assert found() == "ok"

    monkeypatch.delenv("TEAMLORE_PASSPHRASE")
    report = cli("doctor", "--home", laptop.home, "--json").json
    [check] = [check for check in report["checks"] if check["name"] == "snapshots"]
    assert (check["status"], "TEAMLORE_PASSPHRASE" in check["detail"]) == ("warning", True)


def test_the_head_in_the_status_is_one_that_was_sent(snapshot, fake_arweave, keychain, tmp_path):
    fake_arweave.turbo.free = 0
    address = snapshot("init", "--to", "arweave", "--yes", "--json").json["address"]
    assert field(snapshot("status").out, "Head").startswith("none")
    fake_arweave.turbo.credit = True
    sent = snapshot("push", "--json").json["head"]
    fake_arweave.turbo.credit = False
    snapshot("compact", code=1)
    status = snapshot("status", "--json").json
    assert (status["queued"]["shards"], status["head"], status["chains"][0]["head"]) == (1, sent, sent)
    snapshot("restore", "--from", "arweave", "--address", address, "--head", sent, "--home", tmp_path / "new")


def test_both_passphrases_of_crossed_rotations_are_asked_for(laptop, desktop, folder, monkeypatch):
    ours, theirs = (machine.snapshots.rotate().passphrase for machine in (laptop, desktop))
    desktop.snapshots.push(passphrase=theirs)
    monkeypatch.delenv("TEAMLORE_PASSPHRASE")
    answers = [("Passphrase:", ours), ("both passphrases", theirs)]
    code, shown = on_a_terminal("push", "--home", laptop.home, answers=answers)
    assert (code, "Pushed" in shown) == (0, True)
