"""The key that signs transactions. No error or repr shows it, or its password."""

import getpass
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from eth_account import Account
from eth_keys.constants import SECPK1_N

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings
from teamlore_publisher.chain.abi import checksummed
from teamlore_publisher.chain.transactions import Call, Fees, Signed


class Signer:
    """A private key, known by its `address`."""

    def __init__(self, key: bytes) -> None:
        self._account = Account.from_key(key)
        self.address: str = self._account.address.lower()

    def __repr__(self) -> str:
        return f"Signer({self.address})"

    def sign(self, call: Call, *, chain_id: int, nonce: int, gas: int, fees: Fees) -> Signed:
        fields: dict[str, Any] = {"chainId": chain_id, "nonce": nonce, "gas": gas, "data": call.data}
        if call.to:
            fields["to"] = checksummed(call.to)
        if fees.tip is None:
            fields["gasPrice"] = fees.max_fee
        else:
            fields |= {"maxFeePerGas": fees.max_fee, "maxPriorityFeePerGas": fees.tip}
        signed = self._account.sign_transaction(fields)
        return Signed(bytes(signed.raw_transaction), bytes(signed.hash))


def signer(settings: Settings) -> Signer:
    """The key in TEAMLORE_KEYSTORE or in TEAMLORE_PRIVATE_KEY."""
    if settings.keystore and settings.private_key:
        raise _invalid("Both TEAMLORE_KEYSTORE and TEAMLORE_PRIVATE_KEY are set. Unset one.")
    if settings.keystore:
        return Signer(_unlocked(settings.keystore, settings.keystore_password))
    if not settings.private_key:
        raise _invalid(
            "There is no key to sign with. Set TEAMLORE_KEYSTORE to an encrypted keystore file, "
            "or TEAMLORE_PRIVATE_KEY."
        )
    digits = re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]{64})", settings.private_key)
    if not (digits and _is_key(key := bytes.fromhex(digits[1]))):
        raise _invalid("TEAMLORE_PRIVATE_KEY is not a private key. It must be 64 hexadecimal digits.")
    return Signer(key)


def _unlocked(path: Path, password: str | None) -> bytes:
    keystore = _read(path)
    password = _asked(path) if password is None else password
    wrong_password = False
    try:
        key = bytes(Account.decrypt(keystore, password))
        # The file's MAC leaves out the cipher's IV, so damage there yields another key without an error.
        if _is_key(key) and Signer(key).address.endswith(keystore.get("address", "").lower()):
            return key
    except Exception as error:
        # eth_keyfile checks nothing of a file's shape, so damage raises all sorts.
        wrong_password = "MAC mismatch" in str(error)
    if wrong_password:
        raise TeamloreError(
            ErrorCode.UNAUTHENTICATED,
            f"The password does not open {path}. Check it, or TEAMLORE_KEYSTORE_PASSWORD if that is set.",
        )
    raise _damaged(path)


def _read(path: Path) -> dict[str, Any]:
    try:
        with suppress(ValueError, RecursionError):
            keystore = json.loads(path.read_bytes())
            if isinstance(keystore, dict) and "crypto" in map(str.lower, keystore):
                return keystore
        raise _damaged(path)
    except OSError as error:
        cause = error.strerror
    # Without the path, which may be a key that was put in the wrong variable.
    raise _invalid(f"The file that TEAMLORE_KEYSTORE names cannot be read ({cause}). Check its path.")


def _asked(path: Path) -> str:
    if sys.stdin and sys.stdin.isatty():
        with suppress(EOFError):
            return getpass.getpass(f"Password for {path}: ")
    raise _invalid(f"{path} needs its password. Set TEAMLORE_KEYSTORE_PASSWORD, or type it on a terminal.")


def _is_key(key: bytes) -> bool:
    return len(key) == 32 and 0 < int.from_bytes(key) < SECPK1_N


def _damaged(path: Path) -> TeamloreError:
    return _invalid(f"{path} is damaged, or is not an encrypted Ethereum keystore. Restore it from a copy.")


def _invalid(message: str) -> TeamloreError:
    return TeamloreError(ErrorCode.VALIDATION, message)
