"""A program that was written against a release keeps working."""

import copy
import dataclasses

import pytest
import typer

import teamlore
from teamlore_api.routes import ledger
from teamlore_cli import main
from teamlore_cli.options import Common, with_common_options
from tests.compatibility import interface, promises


@pytest.fixture
def promised():
    return promises.from_text(interface.FILE.read_text("utf-8"))


def test_every_promise_is_kept(promised):
    assert promises.broken(promised, interface.present()) == []


def test_changes_to_the_product_itself_are_noticed(promised, monkeypatch):
    def rename_workspace(self, name: str, workspace: str) -> teamlore.Workspace: ...

    def reindex(self, *, model: str) -> teamlore.ReindexResult: ...

    def backup(common: Common, target: str = typer.Option()) -> None: ...

    app = main.build_app()
    app.command("backup")(with_common_options(backup))
    app.registered_groups[:] = [group for group in app.registered_groups if group.name != "audit"]
    monkeypatch.setattr(interface, "build_app", lambda: app)
    monkeypatch.setattr(teamlore.Admin, "rename_workspace", rename_workspace)
    monkeypatch.setattr(teamlore.Memory, "reindex", reindex)
    monkeypatch.delattr(teamlore.Memory, "conflicts")
    monkeypatch.setattr(teamlore, "__all__", [name for name in teamlore.__all__ if name != "Item"])
    monkeypatch.setattr(ledger.router, "routes", ledger.router.routes[1:])
    monkeypatch.setattr(interface, "Settings", dataclasses.make_dataclass("Settings", ["home"]))

    assert set(promises.broken(promised, interface.present())) >= {
        "command teamlore audit verify: it is gone",
        "command teamlore backup: FILE is gone",
        "command teamlore backup: --target has become required",
        "python teamlore.Admin.rename_workspace: workspace is no longer #1",
        "python teamlore.Item: it is gone",
        "python teamlore.Memory.conflicts: it is gone",
        "python teamlore.Memory.reindex: model has become required",
        "python teamlore.Memory.reindex: prune is gone",
        "route /api/rewards/proofs/{address} GET: it is gone",
        "settings: TEAMLORE_AGENT is gone",
    }


CLAIM = "function claim(address,uint256,bytes32[])"


@pytest.mark.parametrize(
    ("subject", "member", "traits", "breach"),
    [
        ("tool memory_recall", "query", None, "query is gone"),
        ("tool memory_recall", "query", {"string", "required"}, "query has become required"),
        ("tool memory_add", "scope", {"=workspace"}, "scope is no longer =private"),
        ("request AddRequest", "text", {"string", "max=100"}, "text takes at most 100.0"),
        ("result AddResult", "version", {"integer"}, "version is no longer always"),
        ("result AddResult", "version", {"string", "always"}, "version is no longer integer"),
        ("prompt context", "model", {"required"}, "model has become required"),
        ("error codes", "STALE", {"http=400"}, "STALE is no longer http=409"),
        ("contract TeamloreRewards", CLAIM, None, f"{CLAIM} is gone"),
    ],
)
def test_a_breach_is_named_and_stops_the_command(promised, tmp_path, subject, member, traits, breach):
    changed = copy.deepcopy(promised)
    del changed[subject][member]
    changed[subject] |= {} if traits is None else {member: traits}
    (file := tmp_path / "interface.txt").write_text(promises.to_text(promised), "utf-8")

    assert interface.add_to(file, changed) == [f"{subject}: {breach}"]
    assert promises.from_text(file.read_text("utf-8")) == promised


def test_what_breaks_nobody_is_added(promised, tmp_path):
    wider = copy.deepcopy(promised)
    wider["command teamlore new"] = {"FILE": {"#1", "required"}}
    wider["tool memory_recall"]["mood"] = {"string"}
    wider["tool memory_add"]["type"].add("=rumour")
    wider["tool memory_resolve"]["rationale"].remove("required")
    wider["request AddRequest"]["text"] = {"string", "max=1000000"}
    (file := tmp_path / "interface.txt").write_text(promises.to_text(promised), "utf-8")

    assert interface.add_to(file, wider) == []
    assert promises.from_text(file.read_text("utf-8")) == wider
