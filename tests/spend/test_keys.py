"""Provider keys: who sets them, and that nothing gives one back."""

import logging
import os
import pty
import subprocess
import sys
from dataclasses import replace

import pytest
from sqlalchemy import select, update

from teamlore.access.callers import Key, SignedIn
from teamlore.accounts import Accounts
from teamlore.ledger.sealing import seal, unseal
from teamlore.spend import Spend
from teamlore.store.ledger_tables import provider_keys
from tests.openrouter import KEY, SECRET

COMMAND = ("rewards", "provider-key", "openrouter", "--workspace", "shop")
PASSWORD = "a long and odd password"


def test_a_sealed_key_opens_only_unchanged_and_in_its_place():
    sealed = seal(SECRET, KEY, "wsp_a", "openrouter")
    assert unseal(SECRET, sealed, "wsp_a", "openrouter") == KEY
    assert sealed != seal(SECRET, KEY, "wsp_a", "openrouter")
    assert unseal(SECRET, sealed, "wsp_b", "openrouter") is unseal(SECRET, sealed, "wsp_a", "other") is None
    for at in range(len(sealed)):
        for damaged in (sealed[:at], sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :]):
            assert unseal(SECRET, damaged, "wsp_a", "openrouter") is None


def test_the_sealed_form_stays_readable():
    sealed = bytes.fromhex(
        "016f0b6fd25239de9611abdcb2264165158fa3924ea4dfbd1134c7128bf6c83fa77efb5ab9ca6e98feb401170969c6fffc60"
    )
    assert unseal(SECRET, sealed, "wsp_a", "openrouter") == "a-key"


def test_a_key_is_in_no_file_log_result_or_export(team, openrouter, publish, memory_of, caplog, home):
    caplog.set_level(logging.DEBUG)
    shop = team()
    shop.report(openrouter.generate())
    openrouter.fail(401, body=f'{{"error": {{"code": 401, "message": "{KEY} is unknown"}}}}')
    assert (publish(), openrouter.asked[0][0]) == ((0, 0, 1), KEY)
    shown = [shop.spend.keys(), shop.spend.counts(), shop.latest, memory_of(workspace="shop").export()]
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert "refuses the key" in caplog.text
    assert b"refuses the key" in stored
    for secret in (KEY[-20:], SECRET):
        assert secret not in f"{shown}{caplog.text}{stored}"


@pytest.mark.parametrize(("secret", "problem"), [(None, "has no"), ("x" * 32, "does not open")])
def test_a_wrong_secret_is_a_problem_that_loses_no_report(
    backend, shop, openrouter, publish, secret, problem
):
    publish({"secret_key": secret})
    assert problem in shop.spend.keys()[0].problem
    publish()
    assert shop.spend.keys()[0].problem is None
    shop.report(openrouter.generate())
    assert (publish({"secret_key": secret}), openrouter.asked) == ((0, 0, 0), [])
    assert "TEAMLORE_SECRET_KEY" in shop.latest.reason
    assert publish() == (1, 0, 0)


def test_a_key_copied_to_another_workspace_does_not_open(team, openrouter, publish, books):
    shop, other = team(), team("other", openrouter.new_key())
    with books.installation.database.write() as (connection, _):
        sealed = connection.scalar(select(provider_keys.c.sealed).filter_by(workspace_id=shop.id))
        connection.execute(update(provider_keys).values(sealed=sealed))
    other.report(openrouter.generate())
    assert (publish(), openrouter.asked) == ((0, 0, 0), [])


def test_a_new_key_is_tried_at_once_on_all_that_waits(backend, team, openrouter, publish):
    shop = team(key=openrouter.new_key())
    shop.report(openrouter.generate(), openrouter.generate())
    assert publish() == (0, 0, 2)
    assert [shop.spend.remove_key("openrouter") for _ in range(2)] == [True, False]
    assert (shop.spend.keys(), "no provider key" in shop.latest.reason) == ([], True)
    shop.spend.set_key("openrouter", "revoked-key")
    assert publish() == (0, 0, 1)
    shop.spend.set_key("OpenRouter", f" {KEY}\r\n")
    assert publish() == (2, 0, 0)


def test_a_bad_key_is_refused_unquoted_and_the_old_one_stays(shop, openrouter, publish, books, refusal):
    others = ["sk-" + "ant-" + "b2" * 20, "teamlore_sk_" + "c3" * 20, "0x" + "d4" * 32, "e5" * 32]
    for key in ["", " ", f"Bearer {KEY}", f'"{KEY}"', f"{KEY}\n{KEY}", KEY + "é", KEY * 9, *others]:
        error = refusal(shop.spend.set_key, "openrouter", key)
        assert error.code == "VALIDATION"
        assert not any(part in repr(error) for part in ("0a0a", "b2b2", "c3c3", "d4d4"))
    for provider in ("anthropic", KEY):
        assert refusal(shop.spend.set_key, provider, KEY).message.startswith("Only openrouter can confirm")
    settings = books.installation.settings
    for secret in (None, "short"):
        books.installation.settings = replace(settings, secret_key=secret)
        assert "TEAMLORE_SECRET_KEY" in refusal(shop.spend.set_key, "openrouter", "another").message
    books.installation.settings = settings
    shop.report(openrouter.generate())
    assert publish() == (1, 0, 0)


def test_a_viewer_looks_an_admin_changes_and_an_agent_does_neither(team, books, admin, refusal):
    team("default"), team()
    installation = books.installation

    def spend_of(role):
        admin.create_person(email := f"{role}@example.com", role=role, password=PASSWORD)
        token = Accounts(installation).sign_in(email, PASSWORD)
        assert refusal(Spend(installation, SignedIn(token, "shop")).keys).code == "NOT_FOUND"
        return Spend(installation, SignedIn(token, "default"))

    viewer, agent = spend_of("viewer"), Spend(installation, Key(admin.create_agent("lead", role="lead").key))
    assert [set(key.to_dict()) for key in viewer.keys()] == [{"provider", "setAt"}]  # noqa: SIM118
    assert (viewer.counts().pending, viewer.reports().reports) == (0, [])
    denied = [refusal(call) for call in (agent.keys, agent.counts, agent.reports)]
    for spend in (viewer, agent):
        denied += [refusal(spend.set_key, "openrouter", KEY), refusal(spend.remove_key, "openrouter")]
    assert {error.code for error in denied} == {"ACCESS_DENIED"}
    assert spend_of("admin").remove_key("openrouter")


def test_the_command_reads_standard_input_and_removes(team, openrouter, publish, cli):
    shop = team(key=None)
    shop.report(openrouter.generate())
    assert set(cli(*COMMAND, "--json", stdin=f"\ufeff{KEY}\n").json) == {"workspaceId", "provider", "setAt"}
    assert publish() == (1, 0, 0)
    assert cli(*COMMAND, "--remove", "--json").json["removed"] is True
    assert shop.spend.keys() == []


def test_the_command_repeats_no_key_that_is_in_the_wrong_place(team, cli):
    shop = team(key=None)
    runs = [cli(*COMMAND, KEY, code=2), cli(*COMMAND, f"--key={KEY}", code=2), cli(*COMMAND[:2], KEY, code=1)]
    assert not any(KEY in run.out + run.err for run in runs)
    assert shop.spend.keys() == []


def test_the_prompt_does_not_echo(team, openrouter, publish):
    shop, (terminal, inside) = team(key=None), pty.openpty()
    command, streams = [sys.executable, "-m", "teamlore_cli", *COMMAND], ("stdin", "stdout", "stderr")
    with subprocess.Popen(command, **dict.fromkeys(streams, inside), start_new_session=True):
        os.close(inside)
        seen = b""
        while b"Key: " not in seen:
            seen += os.read(terminal, 1000)
        os.write(terminal, f"{KEY}\n".encode())
        while b"Stored" not in seen:
            seen += os.read(terminal, 1000)
    os.close(terminal)
    shop.report(openrouter.generate())
    assert (KEY.encode() in seen, publish()) == (False, (1, 0, 0))
