"""The snapshots page."""

from teamlore import Admin, Memory
from teamlore_api.console.pages import snapshots as page_module
from tests.arweave.fake import HANG

PAGE = "/w/default/snapshots"


def test_without_snapshots_it_gives_the_command(operator, admin):
    page = operator.open(PAGE)
    assert f"snapshot init --to FOLDER --workspace {admin.workspace('default').workspace_id}" in page.text
    assert "Push now" not in page.text


def test_it_pushes_and_pulls(keychain, operator, admin, planner, person, tmp_path):
    sheet = admin.snapshots().init(str(tmp_path / "drive"))
    planner.add("From here.")
    page = operator.open(PAGE)
    assert all(
        said in page.text for said in ("Waiting1change", "Queued1shard", sheet.address, sheet.destination)
    )

    page = operator.send(page, "/push")
    head = admin.snapshots().status().head
    assert all(said in page.text for said in ("Pushed.", "Waiting0changes", "Final2shards", head))

    with Admin(home=tmp_path / "other") as other, Memory(home=tmp_path / "other") as there:
        other.snapshots().restore(sheet.destination, sheet.address)
        there.add("From there."), other.snapshots().push()
        chains = other.snapshots().status().chains
    page = operator.send(page, "/pull")
    assert [chain.chain in page.text for chain in chains] == [True, True]
    assert len(person.export().records) == 2

    (tmp_path / "drive").rename(tmp_path / "unmounted")
    assert "cannot be used" in operator.send(page, "/push", status=503).text
    assert "Last problem. The snapshot folder" in operator.open(PAGE).text
    admin.snapshots().stop()
    page = operator.open(PAGE)
    assert ("have ended" in page.text, "Push now" in page.text) == (True, False)
    assert f"restore --merge --workspace {admin.workspace('default').workspace_id}" in page.text


def test_it_never_asks_for_a_passphrase(operator, admin, tmp_path):
    sheet = admin.snapshots().init(str(tmp_path / "drive"))
    page = operator.send(operator.open(PAGE), "/push", status=503, passphrase=sheet.passphrase)
    assert ("the console never takes one" in page.text, sheet.passphrase in page.html) == (True, False)
    assert page.forms[page.action("/push")].keys() == {"csrf"}
    assert not list((tmp_path / "drive").glob("*/*"))


def test_it_shows_the_allowance_and_does_not_wait_for_a_slow_service(
    fake_arweave, keychain, operator, admin, planner, monkeypatch
):
    wallet = admin.snapshots().init("arweave").wallet
    admin.snapshots().push(), fake_arweave.turbo.finalize()
    monkeypatch.setattr(page_module, "_FOR_TURBO", 60)
    page = operator.open(PAGE)
    assert all(said in page.text for said in ("used of 10.0 MiB", "Final2shards", wallet))

    planner.add("Stuck on its way.")
    fake_arweave.turbo.down = HANG
    monkeypatch.setattr(page_module, "_FOR_TURBO", 0.05), monkeypatch.setattr(page_module, "_FOR_WORK", 0.05)
    for _ in range(2):
        page = operator.send(page, "/push")
        assert all(said in page.text for said in ("goes on in the background", "Turbo has not answered"))
    running = list(page_module._running.values())
    assert len(running) == 2
    fake_arweave.turbo.down = False
    fake_arweave.turbo.closing.set()
    for outcome in running:
        outcome.result(60)
    assert "Accepted1shard" in operator.open(PAGE).text
