"""What each release stored opens whole, and can be worked on."""

import gzip
import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import teamlore
from teamlore.accounts import Accounts
from teamlore.confirmations import Confirmations
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.treasury import Treasury
from teamlore_rewards import recompute, root_of
from teamlore_rewards.addresses import hash_text, parse_hash
from tests.compatibility import stored
from tests.compatibility.stored import described, within

FORMS = ("sqlite", "encrypted", "backup", "postgresql", "backup into postgresql")


@pytest.fixture(params=sorted(path.name for path in stored.RELEASES.iterdir() if path.is_dir()))
def release(request, tmp_path, clock):
    """A copy of that release's folder."""
    clock.now = stored.WRITTEN_BY
    return shutil.copytree(stored.RELEASES / request.param, tmp_path / "release")


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text("utf-8"))


@pytest.fixture
def export(expected):
    return expected["described"]["memory"]["default"]["export"]


@pytest.fixture
def store(request, release, expected, home, cli, monkeypatch):
    """The release's store, in the form that the parameter names, is the configured one."""
    form = request.param
    shutil.copytree(release / "home", home)
    monkeypatch.setenv("TEAMLORE_SECRET_KEY", stored.SECRET_KEY)
    if "postgresql" in form:
        cluster = request.getfixturevalue("postgres")
        request.getfixturevalue("on_postgres")
        monkeypatch.setenv("TEAMLORE_DATABASE_URL", url := cluster.new_database(migrated=False))
    if form == "sqlite":
        unpacked(release / "teamlore.db.gz").rename(home / "teamlore.db")
    elif form == "encrypted":
        monkeypatch.setenv("TEAMLORE_STORE_KEY", expected["given"]["storeKey"])
        (release / "encrypted.db").rename(home / "teamlore.db")
    elif form == "postgresql":
        dump = unpacked(release / "postgresql.sql.gz")
        command = [cluster.programs / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", dump, url]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    else:
        cli("restore", unpacked(release / "backup.gz"))


def unpacked(file):
    file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
    return file.with_suffix("")


def texts(result):
    return [item.text for item in result.items]


def test_this_release_has_its_fixtures():
    assert (stored.RELEASES / teamlore.__version__).is_dir(), "run: make fixtures"


@pytest.mark.parametrize("store", FORMS, indirect=True)
def test_a_store_is_whole(store, release, expected, cli, clock, memory_of):
    given = expected["given"]
    assert within(described(clock), expected["described"]) == expected["described"]
    assert cli("audit", "verify", "--checkpoint", release / "checkpoint.json", "--json").json["signedEvents"]

    skipper, mechanic = memory_of(api_key=given["key"]), memory_of("mechanic")
    assert skipper.add(**stored.RETRIED).replayed
    assert texts(skipper.recall("無料")) == ["Dogs ride free → 犬は無料 🐕"]
    assert (len(mechanic.recall("starboard shaft").items), skipper.recall("starboard shaft").items) == (1, [])
    [tombstone] = skipper.inspect(given["forgotten"], include_deleted=True).records
    assert (tombstone.status, tombstone.text) == ("forgotten", "")

    with closing(Installation(load_settings(), clock)) as installation:
        accounts, confirmations = Accounts(installation), Confirmations(installation)
        assert accounts.person(accounts.sign_in(stored.PERSON, stored.PASSWORD)).operator
        assert accounts.person(given["session"]).email == stored.PERSON
        assert accounts.invitation(given["link"]).purpose == "password"
        [pending] = confirmations.keys()
        assert confirmations.question(*pending).key == stored.PROVIDER_KEY
        proof = Treasury(installation).proof(expected["described"]["rewards"]["payoutAddress"])
    assert hash_text(root_of(proof.address, int(proof.total), [*map(parse_hash, proof.proof)])) == proof.root


@pytest.mark.parametrize("store", FORMS, indirect=True)
def test_a_store_can_be_worked_on(store, release, expected, cli, clock, memory_of, admin, tmp_path):
    given, before = expected["given"], expected["described"]
    skipper, mechanic = memory_of(api_key=given["key"]), memory_of("mechanic")
    [conflict] = skipper.conflicts(project="fleet")
    assert not skipper.resolve(conflict.id, outcome="both", rationale="It burns either.").proposed
    assert skipper.add("The capacity is 90.", fact_key="Capacity", fact_value="90").conflicts
    tickets = skipper.recall("tickets printed").items[0].refs[0].record_id
    assert skipper.add("Tickets are sold on board.", corrects_record_id=tickets).version == 2
    assert texts(mechanic.recall("sold on board")) == ["Tickets are sold on board."]
    assert mechanic.forget(topic="engine").deleted_records == 2
    assert skipper.recall("bilge pump").items == []
    assert cli("audit", "checkpoint", "--json").json["number"] > 1
    assert cli("audit", "verify", "--checkpoint", release / "checkpoint.json", "--json").json["ok"]

    mechanic.close()
    clock.advance(hours=1)
    with closing(Installation(load_settings(), clock)) as installation:
        treasury = Treasury(installation)
        treasury.settle()
        built = treasury.build()
        assert recompute(treasury.inputs(hash_text(each.root)) for each in treasury.line()).root == built.root
    assert (built.number, built.total > int(before["ledger"]["total"])) == (2, True)

    history = (str(release / "snapshots"), given["address"])
    admin.snapshots().restore(*history, passphrase=stored.PASSPHRASE)
    assert admin.snapshots().push(passphrase=stored.PASSPHRASE).shards
    other = {"home": tmp_path / "other", "database_url": f"sqlite:///{tmp_path / 'other.db'}"}
    with teamlore.Admin(clock=clock, **other) as elsewhere:
        elsewhere.snapshots().restore(*history, passphrase=stored.PASSPHRASE)
    assert memory_of(**other).export() == memory_of().export()


@pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
def test_its_vectors_still_serve(store, model, memory_of):
    memory = memory_of(embedding_model=model)
    assert memory.reindex().embedded == 0
    assert "Dogs" in texts(memory.recall("are pets charged a fare?"))[0]


def test_an_export_imports_whole(release, export, backend, person):
    assert json.loads((release / "export.json").read_text("utf-8")) == export
    person.import_files(release / "export.json")

    assert within(person.export().to_dict(), export) == export
    assert person.add("The capacity is 90.", fact_key="capacity", fact_value="90").conflicts


def test_a_snapshot_restores_whole(release, expected, export, backend, admin, person):
    history = (str(release / "snapshots"), expected["given"]["address"])
    admin.snapshots().verify(*history, passphrase=stored.PASSPHRASE)
    admin.snapshots().restore(*history, passphrase=stored.PASSPHRASE)

    assert within(person.export().to_dict(), export) == export
    assert person.add("The capacity is 90.", fact_key="capacity", fact_value="90").conflicts
    assert admin.snapshots().push(passphrase=stored.PASSPHRASE).shards == 1


def test_a_vault_a_proof_and_a_roots_inputs_are_still_read(release, expected, export, person, cli):
    person.import_files(release / "vault.keepsake", passphrase=stored.PASSPHRASE)
    assert texts(person.recall("無料")) == ["Dogs ride free → 犬は無料 🐕"]

    proved = cli("audit", "verify", release / "proof.json", "--json").json
    assert proved["content"]["text"] == export["records"][0]["text"]

    tree = recompute(map(Path.read_bytes, (release / "home" / "reward-inputs").iterdir()))
    assert hash_text(tree.root) == expected["described"]["ledger"]["claimableRoot"]
