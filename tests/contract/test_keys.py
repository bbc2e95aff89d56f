"""The signing key comes from a keystore or the environment, and is never shown."""

import json
import subprocess
import sys

import pytest
from eth_account import Account

from teamlore.settings import load_settings
from teamlore_publisher.chain import signer
from tests.chains import private_key

KEY, PASSWORD = private_key("owner"), " correct horse "
ADDRESS = Account.from_key(KEY).address.lower()


@pytest.fixture
def keystore(tmp_path):
    path = tmp_path / "key.json"
    path.write_text(json.dumps(Account.encrypt(KEY, PASSWORD, iterations=2)))
    return path


@pytest.fixture
def load(monkeypatch):
    def with_variables(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"TEAMLORE_{name.upper()}", str(value))
            return signer(load_settings())

    return with_variables


def test_a_key_is_loaded_from_either_place_and_shows_only_its_address(load, keystore):
    loaded = [load(private_key=KEY), load(private_key=KEY[2:].upper())]
    loaded.append(load(keystore=keystore, keystore_password=PASSWORD))

    assert [repr(each) for each in loaded] == [f"Signer({ADDRESS})"] * 3


def test_the_password_is_asked_for_on_a_terminal(load, keystore, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)

    assert load(keystore=keystore).address == ADDRESS


def test_each_mistake_has_its_own_error_without_the_secret(load, keystore, refusal):
    def refused(**variables):
        error = refusal(load, **variables)
        assert KEY[2:40] not in repr(error)
        assert "horse" not in repr(error)
        assert error.__context__ is None
        return error.message

    assert "no key to sign with" in refused()
    assert "Unset one" in refused(keystore=keystore, private_key=KEY)
    assert "needs its password" in refused(keystore=keystore)
    assert "password does not open" in refused(keystore=keystore, keystore_password="wrong horse")
    assert "cannot be read" in refused(keystore=KEY)
    assert "cannot be read" in refused(keystore=keystore.parent)
    for key in (KEY[:-1], KEY + "0", "0" * 64, "f" * 64, PASSWORD):
        assert "not a private key" in refused(private_key=key)
    whole = keystore.read_text()
    for text in (whole[:50], KEY, "[]", '{"crypto": 1}', whole.replace('"kdf"', '"kdx"')):
        keystore.write_text(text)
        assert "is damaged" in refused(keystore=keystore, keystore_password=PASSWORD)


def test_a_keystore_whose_unchecked_part_is_damaged_does_not_give_another_key(load, keystore, refusal):
    content = json.loads(keystore.read_text())
    content["crypto"]["cipherparams"]["iv"] = "00" * 16
    keystore.write_text(json.dumps(content))

    assert "is damaged" in refusal(load, keystore=keystore, keystore_password=PASSWORD).message


def test_without_the_extra_the_import_says_how_to_add_it():
    program = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name.startswith(("eth", "web3", "hexbytes")):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
import teamlore_publisher.chain
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert "TeamloreError: Working with a chain needs the chain packages" in done.stderr
