"""Provider keys at rest: a version byte, a salt, a nonce, then AES-256-GCM under a key from HKDF-SHA256."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.ids import canonical

_VERSION = b"\x01"
_SALT, _NONCE = slice(1, 17), slice(17, 29)
_SHORTEST_SECRET = 16


def require_secret(secret: str | None) -> str:
    """Refuse a secret that is not fit to seal with."""
    if secret is None or len(secret) < _SHORTEST_SECRET:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"Provider keys are stored encrypted, which needs a TEAMLORE_SECRET_KEY of {_SHORTEST_SECRET} or "
            "more random characters, which the publisher needs too. Make one with: openssl rand -hex 32",
        )
    return secret


def seal(secret: str, key: str, workspace_id: str, provider: str) -> bytes:
    """The result opens only for this workspace and provider."""
    head = _VERSION + secrets.token_bytes(_NONCE.stop - len(_VERSION))
    return head + _cipher(secret, head).encrypt(head[_NONCE], key.encode(), _place(workspace_id, provider))


def unseal(secret: str | None, sealed: bytes, workspace_id: str, provider: str) -> str | None:
    """None if the secret is another, or the bytes were changed or belong elsewhere."""
    head, body = sealed[: _NONCE.stop], sealed[_NONCE.stop :]
    if secret is None or not body or not head.startswith(_VERSION):
        return None
    try:
        return _cipher(secret, head).decrypt(head[_NONCE], body, _place(workspace_id, provider)).decode()
    except InvalidTag:
        return None


def _cipher(secret: str, head: bytes) -> AESGCM:
    derivation = HKDF(SHA256(), length=32, salt=head[_SALT], info=b"teamlore.provider-key.v1")
    return AESGCM(derivation.derive(secret.encode("utf-8", "surrogateescape")))


def _place(workspace_id: str, provider: str) -> bytes:
    return canonical([workspace_id, provider])
