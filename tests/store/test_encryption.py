"""An encrypted store: who opens it, and what a conversion leaves however it ends."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import teamlore
from teamlore.backups.encryption import decrypt, encrypt, encryption_state, recovery_key, unlock
from teamlore.health import check_store
from teamlore.settings import load_settings
from teamlore.store import converting
from teamlore.store.database import Database
from teamlore.store.sqlite_drivers import sqlcipher
from tests import forking
from tests.backups.stores import said
from tests.backups.test_encrypted import plaintext_in
from tests.memory.replies import refusal

TEXT = "The marker is XYZZY."
OWN_KEY = bytes(range(32)).hex()
FILES = ["teamlore.db", "teamlore.db-mark"]


@pytest.fixture
def plain(person):
    """The settings of a closed store with one record."""
    person.add(TEXT)
    person.close()
    return load_settings()


@pytest.fixture
def encrypted(keychain, plain):
    encrypt(plain)
    return plain


def names(home):
    return sorted(path.name for path in home.iterdir())


def run(script):
    head = "from teamlore.backups.encryption import *; from teamlore.settings import load_settings\n"
    return forking.run([sys.executable, "-c", head + script])


def test_the_commands_and_servers_need_no_flag(keychain, plain, cli, server, serve, person, home):
    assert plaintext_in(home)
    printed = cli("store", "encrypt").out
    assert (names(home), plaintext_in(home)) == (FILES, [])
    assert (home / "teamlore.db").stat().st_mode & 0o777 == 0o600
    assert f"Recovery key: {recovery_key(plain, None)}" in printed

    serving, running = serve(), server("--agent", "planner")
    running.call("memory_add", text="XYZZY came over MCP.")
    with teamlore.Admin() as admin:
        key = admin.create_agent("scout").key
    with teamlore.Memory(api_url=serving.url, api_key=key) as scout:
        assert scout.recall("XYZZY").matched == 2
    assert "teamlore.db-wal" in names(home)
    assert plaintext_in(home) == []
    assert "It is encrypted." in check_store(plain).detail

    assert "another process has it open" in refusal("UNAVAILABLE", decrypt, plain).message
    running.close()
    serving.close()
    assert cli("store", "decrypt", "--json").json["encrypted"] is False
    assert (names(home), said(person)) == (FILES, [TEXT, "XYZZY came over MCP."])


def test_a_copy_opens_anywhere_with_the_recovery_key(encrypted, keychain, home, tmp_path, cli, memory_of):
    key = cli("store", "key").out
    shutil.copytree(home, copy := tmp_path / "copy")
    with memory_of(home=copy) as here:
        assert said(here) == [TEXT]

    shutil.rmtree(keychain)
    keychain.mkdir()
    state = cli("store", "status", "--home", copy, "--json").json
    assert (state["encrypted"], "keyIn" in state) == (True, False)
    error = refusal("UNAVAILABLE", here.recall)
    assert (error.details, "damaged" in error.message) == ({"keyId": state["keyId"]}, False)
    assert check_store(encrypted).status == "failed"
    assert "not the key" in refusal("VALIDATION", unlock, encrypted, None, OWN_KEY).message
    assert key[:8] not in refusal("VALIDATION", unlock, encrypted, None, key[:-3]).message
    assert not list(keychain.iterdir())

    assert "is in the keychain" in cli("store", "unlock", "--home", copy, stdin=key.upper()).out
    assert said(here) == [TEXT]


def test_without_a_keychain_the_key_comes_from_the_environment(plain, person, monkeypatch, home):
    assert "no keychain" in refusal("UNAVAILABLE", encrypt, plain).message
    for bad in ("hunter2", "0" * 64):
        monkeypatch.setenv("TEAMLORE_STORE_KEY", bad)
        assert bad not in refusal("VALIDATION", encrypt, plain).message
    assert not encryption_state(plain).encrypted

    monkeypatch.setenv("TEAMLORE_STORE_KEY", OWN_KEY)
    result = encrypt(plain)
    assert (result.key_in, result.recovery_key, encrypt(plain).changed) == ("environment", None, False)
    monkeypatch.setenv("TEAMLORE_STORE_KEY", "ab" * 32)
    assert "holds another" in refusal("UNAVAILABLE", person.recall).message
    monkeypatch.setenv("TEAMLORE_STORE_KEY", f"{'ab' * 32}, {OWN_KEY}")
    assert said(person) == [TEXT]

    # The format is released: these are the first bytes under this key, and any SQLCipher 4 opens the file.
    person.close()
    assert (home / "teamlore.db").read_bytes()[:16].hex() == "544c656e5040a3e877abd6767f0c9a6a"
    with closing(sqlcipher().connect(home / "teamlore.db")) as driver:
        driver.execute(f"PRAGMA key = \"x'{OWN_KEY}'\"")
        assert driver.execute("SELECT text FROM contents").fetchall() == [(TEXT,)]


def test_a_store_can_begin_encrypted_and_forgets_without_a_temporary_file(keychain, person, home):
    settings = load_settings()
    refusal("NOT_FOUND", encryption_state, settings)
    assert encrypt(settings).notes == []
    person.add("Stays.")
    person.call("import", {"records": [{"text": f"{n} " + "XYZZY " * 3000} for n in range(20)]})
    full = sum(path.stat().st_size for path in home.iterdir())
    assert person.forget(person.add("Goes.").record_id).notes == []
    assert (home / "teamlore.db-wal").stat().st_size < full / 10
    with closing(Database(settings.store_url)) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA temp_store").scalar() == 2
    assert plaintext_in(home) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps its keychain on a bus")
def test_a_process_that_was_not_told_of_the_session_bus_finds_it(encrypted, tmp_path, monkeypatch):
    os.mknod(bus := tmp_path / "bus", stat.S_IFSOCK | 0o600)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    for given, used in (("", f"unix:path={bus}"), (f"unix:path={bus}-2", f"unix:path={bus}-2")):
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", given)
        encryption_state(encrypted)
        assert os.environ["DBUS_SESSION_BUS_ADDRESS"] == used


def test_a_missing_package_is_named(encrypted, person, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sqlcipher3", None)
    other = load_settings(home=tmp_path / "other")
    for error in (refusal("UNAVAILABLE", person.recall), refusal("UNAVAILABLE", encrypt, other)):
        assert ".[encryption]" in error.message
    assert encryption_state(encrypted).key_in == "keychain"


def test_a_plain_store_loads_neither_sqlcipher_nor_the_keychain(plain):
    done = run("import sys, teamlore; teamlore.Memory().recall('marker'); print(*sys.modules)")
    assert {"sqlite3", "sqlcipher3", "keyring"} & set(done.stdout.split()) == {"sqlite3"}


def test_postgresql_and_agents_are_refused():
    for call in (encrypt, decrypt, encryption_state):
        error = refusal(
            "VALIDATION", call, load_settings(database_url="postgresql://a:hunter2@127.0.0.1:1/b")
        )
        assert ("only a SQLite store" in error.message, "hunter2" in error.message) == (True, False)
        refusal("ACCESS_DENIED", call, load_settings(agent="planner"))
    refusal("ACCESS_DENIED", recovery_key, load_settings(agent="planner"), None)


@pytest.mark.parametrize("form", ["plain", "encrypted"])
def test_opening_a_store_twice_keeps_its_locks(form, request, keychain, planner, builder, monkeypatch):
    settings, convert = request.getfixturevalue(form), {"plain": encrypt, "encrypted": decrypt}[form]
    keys = list(keychain.iterdir())
    planner.recall()
    builder.recall()
    builder.close()
    encryption_state(settings)
    monkeypatch.setattr(converting, "_PATIENCE", 0.01)
    assert "has it open" in refusal("UNAVAILABLE", convert, settings).message
    assert "has it open" in run(f"{convert.__name__}(load_settings())").stderr
    planner.add("Still here.")
    assert (said(planner), list(keychain.iterdir())) == (["Still here.", TEXT], keys)


@pytest.mark.parametrize(("form", "convert"), [("plain", encrypt), ("encrypted", decrypt)])
def test_a_write_that_starts_during_a_conversion_lands_in_the_new_file(
    form, convert, request, keychain, planner, monkeypatch
):
    settings, rename, late = request.getfixturevalue(form), converting.rename_durably, []
    writer = "import teamlore; print(flush=True); teamlore.Memory().add('Late.')"

    def rename_under_a_writer(*files):
        imports = "import teamlore.local; "
        late.append(subprocess.Popen([sys.executable, "-c", imports + writer], stdout=subprocess.PIPE))
        late[0].stdout.readline()
        time.sleep(0.5)
        assert late[0].poll() is None
        rename(*files)

    monkeypatch.setattr(converting, "rename_durably", rename_under_a_writer)
    convert(settings)
    late[0].communicate()
    assert (late[0].returncode, said(planner)) == (0, ["Late.", TEXT])


@pytest.mark.parametrize(
    ("form", "convert", "swapped"),
    [("plain", "encrypt", False), ("plain", "encrypt", True), ("encrypted", "decrypt", False)],
)
def test_a_killed_conversion_leaves_a_whole_store(form, convert, swapped, request, keychain, person, home):
    settings = request.getfixturevalue(form)
    # The last write is only in the log, as after a crash.
    killed = run(f"""
import os, teamlore
from teamlore.store import converting
if not os.fork():
    (memory := teamlore.Memory()).add("Last.")
    os._exit(0)
os.wait()
rename = converting.rename_durably
converting.rename_durably = lambda *files: ({swapped} and rename(*files), os.kill(os.getpid(), 9))
{convert}(load_settings())
""")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert encryption_state(settings).encrypted == ((form == "encrypted") != swapped)
    assert said(person) == ["Last.", TEXT]
    person.close()
    encrypt(settings)
    assert (names(home), plaintext_in(home)) == (FILES, [])


@pytest.mark.parametrize(("form", "convert"), [("plain", "encrypt"), ("encrypted", "decrypt")])
def test_a_conversion_that_finds_no_room_changes_nothing(form, convert, request, keychain, person, home):
    settings = request.getfixturevalue(form)
    before = encryption_state(settings), list(keychain.iterdir())
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)"
    assert "disk I/O error. Its folder must" in run(f"{limit}; {convert}(load_settings())").stderr
    assert (encryption_state(settings), list(keychain.iterdir())) == before
    assert (names(home), said(person)) == (FILES, [TEXT])


def test_a_damaged_store_is_not_converted(keychain, plain, home):
    with (home / "teamlore.db").open("r+b") as store:
        store.seek(-4096, os.SEEK_END)
        store.write(b"\xff" * 4096)
    assert "damaged" in refusal("UNAVAILABLE", encrypt, plain).message
    assert (names(home), list(keychain.iterdir())) == (FILES, [])


def test_a_linked_store_is_converted_where_it_lies(keychain, plain, home, tmp_path, person):
    (home / "teamlore.db").rename(real := tmp_path / "real.db")
    (home / "teamlore.db").symlink_to(real)
    real.chmod(0o660)
    encrypt(plain)
    assert ((home / "teamlore.db").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o660)
    assert (plaintext_in(real), said(person)) == ([], [TEXT])


def test_threads_share_an_encrypted_store(encrypted, memory_of):
    def add(number):
        with memory_of(f"agent-{number}") as memory:
            memory.add(f"Number {number}.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(8)))
    assert len(said(memory_of())) == 9
