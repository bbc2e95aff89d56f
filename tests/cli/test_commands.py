"""The command line, as a person and as a script use it."""

import json
import os
import pty
import resource
import shlex
import subprocess
import sys

import pytest
import typer

from teamlore_cli.main import build_app

ESCAPES = "Plain \x1b[2J\x1b]0;owned\x07 [bold red]words[/] \u202eflipped \x9b31m"


def leaves(command, path=()):
    inner = getattr(command, "commands", {})
    return (
        [leaf for name in inner for leaf in leaves(inner[name], (*path, name))]
        if inner
        else [(path, command)]
    )


def test_every_command_has_json_and_an_example_that_parses():
    for path, command in leaves(typer.main.get_command(build_app())):
        example = shlex.split(command.help.partition("Example: ")[2])
        assert tuple(example[: len(path) + 1]) == ("teamlore", *path)
        parsed = command.make_context("teamlore", [*example[len(path) + 1 :], "--json"])
        assert parsed.params["as_json"] is True


def test_help_and_version(cli):
    assert "recall" in cli().out
    assert "Example: teamlore add" in cli("add", "--help").out
    assert cli("--version").out.startswith("teamlore 0.")


def test_a_person_sees_both_sides_abreast_and_settles(cli):
    cli("add", "Use Redis.", "--fact", "queue.backend=Redis", "--agent", "planner")
    added = cli(
        "--json", "--agent", "builder", "add", "-", "--fact", "queue.backend=RabbitMQ", stdin="Use Rabbit.\n"
    )
    [conflict] = added.json["conflicts"]

    listing = cli("conflicts").out
    settled = cli(
        "resolve", conflict["id"], "--choose", added.json["recordId"], "--rationale", "It has acks"
    ).out
    recalled = cli("recall", "which", "queue").out

    assert [line for line in listing.splitlines() if "Use Redis." in line and "Use Rabbit." in line]
    assert f"teamlore resolve {conflict['id']} --choose" in listing
    assert "Settled." in settled
    assert recalled.index("Use Rabbit.") < recalled.index("It has acks") < recalled.index("overruled")
    assert cli("conflicts", "--json").json == {"conflicts": [], "total": 0}
    assert "It has acks" in cli("inspect", conflict["id"]).out


def test_the_printed_command_refuses_a_side_that_changed_since_it_was_shown(cli, planner, builder):
    chosen = planner.add("One", fact_key="replicas", fact_value="1").record_id
    builder.add("Two", fact_key="replicas", fact_value="2")
    hint = cli("conflicts").out.partition("To settle one: teamlore ")[2]

    planner.add("Nine", fact_value="9", corrects_record_id=chosen)

    assert cli(*shlex.split(hint.replace("RECORD", chosen)), code=1).err.startswith("STALE")


def test_forgetting_a_topic_asks_first_on_a_terminal(planner):
    planner.add("Precious", topic="plans")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")

    command = [sys.executable, "-m", "teamlore_cli", "forget", "--topic", "plans"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)

    assert (done.returncode, planner.recall().matched) == (1, 1)
    assert "Erase up to 1 records" in done.stderr


def test_stored_text_stays_text_in_a_terminal(cli, planner, builder):
    hostile = {"topic": ESCAPES, "fact_key": ESCAPES, "source": ESCAPES, "tags": [ESCAPES]}
    record_id = planner.add(ESCAPES, fact_value=ESCAPES, **hostile).record_id
    [conflict] = builder.add("Other", fact_value="other", **hostile).conflicts
    builder.resolve(conflict.id, outcome="both", rationale=ESCAPES)

    commands = [["recall"], ["recall", "zzz"], ["inspect"], ["inspect", record_id], ["merge"], ["conflicts"]]
    for command in [*commands, ["recall", "--json"], ["export"], ["inspect", ESCAPES]]:
        run = cli(*command, code=None, env={"COLUMNS": "400"})
        assert not set("\x1b\x07\u202e\x9b") & set(run.out + run.err), command
        assert "[bold red]words" in run.out + run.err, command
    assert cli("inspect", record_id, "--json").json["records"][0]["text"] == ESCAPES


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (["recal"], 2, "recall"),
        (["add"], 2, "text"),
        (["add", "x", "--fact", "novalue"], 2, "KEY=VALUE"),
        (["recall", "--max-items", "many"], 2, "--max-items"),
        (["forget"], 2, "--topic"),
        (["forget", "rec_missing"], 1, "rec_missing"),
        (["add", "x", "--expires-at", "soon"], 1, "ISO 8601"),
        (["import", "absent.csv"], 1, "absent.csv"),
        (["export", "-o", "no/such/folder/out.json"], 1, "cannot be written"),
        (["workspace", "delete", "absent"], 1, "workspace"),
        (["mcp", "--tool-prefix", "a b"], 1, "prefix"),
    ],
    ids=str,
)
def test_a_failure_has_its_exit_code_and_one_message(cli, arguments, code, named):
    for_people, for_scripts = cli(*arguments, code=code), cli(*arguments, "--json", code=code)

    assert for_people.out == for_scripts.err == ""
    assert named in for_people.err
    assert "Traceback" not in for_people.err
    assert named in for_scripts.json["error"]["message"]


def test_text_survives_a_locale_that_is_not_utf8(cli):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

    cli("add", "Đà Nẵng → 東京", env=ascii_only)

    assert cli("recall", "東京", "--json", env=ascii_only).json["items"][0]["text"] == "Đà Nẵng → 東京"


def test_workspaces_and_agents_are_managed_by_command(cli):
    made = cli("workspace", "create", "shop", "--json").json
    cli("workspace", "set", "shop")
    agent = cli("agent", "create", "tester", "--role", "reader", "--grant", "resolve", "--json").json
    as_tester = {"TEAMLORE_API_KEY": agent["key"]}

    assert (agent["workspaceId"], agent["name"], agent["grants"]) == (
        made["workspaceId"],
        "tester",
        ["resolve"],
    )
    assert cli("add", "x", "--json", env=as_tester, code=1).json["error"]["code"] == "ACCESS_DENIED"
    assert cli("agent", "set", "tester", "--role", "lead", env=as_tester, code=1).err.startswith(
        "ACCESS_DENIED"
    )
    assert cli("agent", "set", "tester", "--no-grants", "--json").json["grants"] == []
    assert "teamlore_sk_" in cli("agent", "rotate", "tester").out
    cli("agent", "revoke", "tester")
    assert "revoked" in cli("agent", "list").out

    cli("workspace", "set", "shop", "--rename", "store")
    assert cli("inspect", "--json").json["overview"]["workspace"]["workspaceId"] == made["workspaceId"]
    assert "--yes" in cli("workspace", "delete", "store", code=1).err
    cli("workspace", "delete", "store", "--yes")
    assert cli("workspace", "list", "--json").json == {"workspaces": []}


def test_import_waits_for_embeddings_unless_told_not_to(cli, model, tmp_path):
    with_model = {"TEAMLORE_EMBEDDING_MODEL": model}
    for name in ("dry", "waited", "hurried"):
        (tmp_path / f"{name}.json").write_text(json.dumps([{"text": f"The {name} record"}]))

    assert cli("import", "dry.json", "--dry-run", "--json", env=with_model).json["imported"] == 1
    cli("import", "waited.json", env=with_model)
    cli("import", "hurried.json", "--no-wait", env=with_model)

    assert cli("reindex", "--json", env=with_model).json["embedded"] == 1
    assert cli("inspect", "--json").json["total"] == 2


def test_doctor_checks_the_store_the_model_and_a_real_handshake(cli, planner, model, home):
    planner.add("One")
    planner.add("Two")

    report = cli("doctor", "--json", env={"TEAMLORE_EMBEDDING_MODEL": model}).json

    checks = {check["name"]: check for check in report["checks"]}
    statuses = {name: check["status"] for name, check in checks.items()}
    assert statuses == {"store": "ok", "workspace": "ok", "authors": "warning", "model": "ok", "mcp": "ok"}
    assert str(home) in checks["store"]["detail"]
    assert "9 tools" in checks["mcp"]["detail"]
    assert [agent["name"] for agent in cli("agent", "list", "--json").json["agents"]] == ["planner"]


def test_doctor_fails_when_the_store_cannot_be_written(planner):
    planner.add("One")

    done = subprocess.run(
        [sys.executable, "-m", "teamlore_cli", "doctor", "--json"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1)),
    )

    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert (report["checks"][0]["name"], report["checks"][0]["status"]) == ("store", "failed")


@pytest.mark.parametrize("arguments", [["--help"], ["mcp"], ["rewards", "status"]], ids=" ".join)
def test_a_command_that_needs_no_chain_imports_none_of_its_packages(cli, arguments):
    timings = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).err

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in timings.splitlines()}
    assert "teamlore" in imported
    assert not [name for name in imported if name.startswith(("web3", "eth", "hexbytes", "celery", "kombu"))]
