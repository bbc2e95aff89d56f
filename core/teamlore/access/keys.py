"""Keys, and the tokens of sessions and links. They are random, so a fast hash is enough to store them."""

import hashlib
import secrets

KEY_PREFIX = "teamlore_sk_"


def new_key() -> str:
    """A key with 256 random bits."""
    return KEY_PREFIX + secrets.token_hex(32)


def new_token() -> str:
    """256 random bits, for a cookie or a link."""
    return secrets.token_urlsafe(32)


def key_hash(key: str) -> bytes:
    """All that the store keeps of a key or a token."""
    return hashlib.sha256(key.encode("utf-8", "replace")).digest()
