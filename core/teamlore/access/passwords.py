"""People's passwords, stored as Argon2id hashes."""

import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from teamlore.access.keys import new_token
from teamlore.contract import limits
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name

SHORTEST = 12
_DIFFERENT_CHARACTERS = 5

_hasher = PasswordHasher()
# Each hash takes 64 MiB, so a crowd at the sign-in page must queue.
_turns = threading.BoundedSemaphore(4)


def hash_password(password: str, email: str) -> str:
    """What the store keeps of a new password. One that is too easy to guess is refused."""
    if len(password) > limits.PASSWORD:
        raise limits.too_large("The password", len(password), limits.PASSWORD)
    if len(password) < SHORTEST or len(set(password)) < _DIFFERENT_CHARACTERS:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"A password needs at least {SHORTEST} characters, {_DIFFERENT_CHARACTERS} of them different. "
            "A few unrelated words make a good one.",
        )
    if fold_name(password) == fold_name(email):
        raise TeamloreError(ErrorCode.VALIDATION, "The password is the email address. Choose another.")
    return _hashed(password)


def is_password(password: str, stored: str | None) -> bool:
    """Whether it matches. It takes as long when nothing is stored, so its time reveals no account."""
    against = stored or _decoy()
    try:
        with _turns:
            return _hasher.verify(against, _one_form(password))
    except (VerificationError, InvalidHashError):
        return False


def _hashed(password: str) -> str:
    with _turns:
        return _hasher.hash(_one_form(password))


@cache
def _decoy() -> str:
    return _hashed(new_token())


def _one_form(password: str) -> bytes:
    # Keyboards differ in how they compose accents.
    return unicodedata.normalize("NFKC", password).encode("utf-8", "surrogatepass")
