"""The vault: a JSON container around the encrypted cells."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from teamlore.formats.keepsake.cells import FORMAT, Cell, canonical, is_timestamp, merkle_root, timestamp
from teamlore.formats.keepsake.checking import damaged, parsed, require_format, take_cells
from teamlore.formats.keepsake.contents import Contents
from teamlore.formats.refusals import invalid, oversize, quoted

ITERATIONS = 250_000
MOST_ITERATIONS = 10_000_000
"""The format sets no ceiling. This one is a few seconds' work."""

_KDF, _CIPHER = "PBKDF2-SHA256", "AES-GCM"
_SALT, _IV, _TAG = 16, 12, 16
_MEMBERS = ("format", "createdAt", "cells", "kdf", "cipher", "ciphertext", "merkle")


@dataclass(frozen=True)
class Container:
    """What shows without the passphrase. Nothing vouches for `count` and `root` until it is opened."""

    name: str
    count: int
    root: str
    iterations: int
    salt: bytes
    iv: bytes
    ciphertext: bytes
    faults: list[str]

    def open(self, passphrase: str) -> Contents | None:
        """None if the passphrase is wrong or the encrypted part was changed: the cipher cannot tell which."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        cipher = AESGCM(_key(passphrase, self.salt, self.iterations))
        try:
            plaintext = cipher.decrypt(self.iv, self.ciphertext, None)
            entries = parsed(plaintext.decode(), self.name, "its decrypted data")
        except InvalidTag:
            return None
        except UnicodeDecodeError:
            raise damaged(self.name, "its decrypted data is not UTF-8") from None
        contents = Contents(self.name, "vault", faults=list(self.faults))
        take_cells(contents, entries, self.count, self.root)
        if not contents.faults and plaintext != _plaintext(contents.cells):
            contents.faults.append("its decrypted data is not canonical JSON")
        return contents


def container_of(text: str, name: str) -> Container:
    """Checks all that level 1 asks, and that opening it is a bearable amount of work."""
    vault = parsed(text, name, "the vault", brackets=1_000)
    if not isinstance(vault, dict):
        raise damaged(name, "the vault is not a JSON object")
    require_format(name, vault.get("format"))
    kdf, cipher = _algorithm(vault, "kdf", _KDF, name), _algorithm(vault, "cipher", _CIPHER, name)
    iterations = _count(kdf, "iterations", 1, name)
    if iterations > MOST_ITERATIONS:
        cause = f"it asks for more than {MOST_ITERATIONS:,} iterations of key derivation"
        raise oversize(
            name,
            f"{cause}. Ask for a vault that was sealed with fewer",
            min(iterations, 2**53),
            MOST_ITERATIONS,
        )
    root = vault.get("merkle")
    if not isinstance(root, str) or not re.fullmatch("[0-9a-f]{64}", root):
        raise damaged(name, "merkle is not 64 lower-case hex digits")

    faults = [] if is_timestamp(vault.get("createdAt")) else ["createdAt is not YYYY-MM-DDTHH:MM:SS.sssZ"]
    unknown = [
        *(vault.keys() - _MEMBERS),
        *(kdf.keys() - {"name", "iterations", "salt"}),
        *(cipher.keys() - {"name", "iv"}),
    ]
    if unknown:
        faults.append(f"it has members that the format does not, such as {quoted(min(unknown))}")
    salt, iv = _bytes(kdf, "salt", name), _bytes(cipher, "iv", name)
    ciphertext = _bytes(vault, "ciphertext", name)
    if (len(salt), len(iv)) != (_SALT, _IV):
        raise damaged(name, f"salt and iv have {len(salt)} and {len(iv)} bytes, not {_SALT} and {_IV}")
    if len(ciphertext) < _TAG:
        raise damaged(name, f"ciphertext has fewer than {_TAG} bytes")
    return Container(name, _count(vault, "cells", 0, name), root, iterations, salt, iv, ciphertext, faults)


def sealed(cells: Sequence[Cell], passphrase: str, now: datetime, iterations: int = ITERATIONS) -> str:
    """A vault of these cells, under a new salt and IV."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    salt, iv = os.urandom(_SALT), os.urandom(_IV)
    ciphertext = AESGCM(_key(passphrase, salt, iterations)).encrypt(iv, _plaintext(cells), None)
    vault = {
        "format": FORMAT,
        "createdAt": timestamp(now),
        "cells": len(cells),
        "kdf": {"name": _KDF, "iterations": iterations, "salt": base64.b64encode(salt).decode()},
        "cipher": {"name": _CIPHER, "iv": base64.b64encode(iv).decode()},
        "ciphertext": base64.b64encode(ciphertext).decode(),
        "merkle": merkle_root(cells),
    }
    return json.dumps(vault, indent=2) + "\n"


def _plaintext(cells: Sequence[Cell]) -> bytes:
    return canonical([cell.to_dict() for cell in cells])


def _key(passphrase: str, salt: bytes, iterations: int) -> bytes:
    # Under an ASCII locale, Python hands over a variable's UTF-8 bytes as surrogates.
    return hashlib.pbkdf2_hmac("sha256", passphrase.encode("utf-8", "surrogateescape"), salt, iterations)


def _algorithm(vault: dict[str, Any], member: str, expected: str, name: str) -> dict[str, Any]:
    found = vault.get(member)
    if not isinstance(found, dict) or found.get("name") != expected:
        raise invalid(name, f"its {member} is not {expected}, which {FORMAT} requires")
    return found


def _count(members: dict[str, Any], member: str, least: int, name: str) -> int:
    value = members.get(member)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or value < least:
        raise damaged(name, f"{member} is not a whole number of at least {least}")
    return value


def _bytes(members: dict[str, Any], member: str, name: str) -> bytes:
    try:
        return base64.b64decode(members.get(member, ()), validate=True)
    except (TypeError, ValueError):
        raise damaged(name, f"{member} is missing or is not padded base64") from None
