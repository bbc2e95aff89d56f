"""Ids and digests. Their bytes are stored, so nothing here may change."""

import base64
import hashlib
import json
import secrets
from typing import Any

_ID_BYTES = 10
INDEXABLE = 600
"""Characters, of at most four bytes each. Folding can make a name 18 times as long."""


def canonical(value: Any) -> bytes:
    """JSON with sorted keys, no spaces and only ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode("ascii")


def digest(*parts: Any) -> bytes:
    """Sixteen bytes that stand for the parts in an index."""
    return hashlib.sha256(canonical(parts)).digest()[:16]


def indexable(key: str) -> str:
    """The key, or a stand-in if it is too long for an entry in PostgreSQL's indexes (2,704 bytes)."""
    return key if len(key) <= INDEXABLE else f"{key[:500]} {digest(key).hex()}"


def new_salt() -> bytes:
    """The salt of one piece of content. It is erased with the content."""
    return secrets.token_bytes(16)


def salted_hash(salt: bytes, content: Any) -> str:
    """What the event log keeps of content. Without the salt it confirms no guess."""
    return hashlib.sha256(salt + canonical(content)).hexdigest()


def new_id(prefix: str) -> str:
    """An id of 80 random bits: unique across stores, and short because models read and repeat it."""
    return _spelled(prefix, secrets.token_bytes(_ID_BYTES))


def derived_id(prefix: str, *parts: Any) -> str:
    """An id that every store arrives at by itself. The parts must be ids or names, never content."""
    return _spelled(prefix, digest(prefix, *parts)[:_ID_BYTES])


def _spelled(prefix: str, bits: bytes) -> str:
    return f"{prefix}_{base64.b32encode(bits).decode().lower()}"
