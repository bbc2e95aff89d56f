"""A history's keys: making them, wrapping them in a shard, and getting them back."""

import secrets
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from argon2.low_level import Type, hash_secret_raw
from pydantic import Field, ValidationError

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.keychain import drop_secret, keep_secret, recall_secret
from teamlore.snapshots.passphrases import normalised, readings
from teamlore.snapshots.refusals import damaged
from teamlore.snapshots.shards import BadShardError, Binary, Head, Kdf, Label, Part, Shard, new_label, seal
from teamlore.snapshots.signing import Signer, address_of
from teamlore.times import to_datetime
from teamlore.wording import when

_COST = {"memory_kib": 64 * 1024, "passes": 3, "lanes": 4}
_CEILING = {"memory_kib": 1024 * 1024, "passes": 10, "lanes": 16}

_Key = Annotated[Binary, Field(min_length=32, max_length=32)]


class _Wrapped(Part):
    signing_key: _Key
    keys: dict[Label, _Key]
    messages: bool


@dataclass(frozen=True)
class Keys:
    """All that opens and extends a history. New shards go under `current`."""

    signer: Signer
    by_id: Mapping[str, bytes] = field(repr=False)
    current: str
    messages: bool

    @classmethod
    def new(cls, *, messages: bool) -> "Keys":
        return cls(Signer.new(), {}, "", messages).rotated()

    def rotated(self) -> "Keys":
        """With a new workspace key for what follows."""
        id = new_label()
        return replace(self, by_id={**self.by_id, id: secrets.token_bytes(32)}, current=id)

    def wrap(self, passphrase: str, chain: str, after: Head, at: int) -> tuple[Shard, bytes]:
        """The `keys` shard, and the key that the passphrase gives for it."""
        kdf = Kdf(salt=secrets.token_bytes(16), **_COST)
        content = _Wrapped(signing_key=self.signer.secret, keys=dict(self.by_id), messages=self.messages)
        wrapping_key = _derived(passphrase, kdf)
        header = {"kind": "keys", "part": 1, "parts": 1, "at": at, "key": self.current, "kdf": kdf}
        earlier = sorted(self.by_id.keys() - {self.current})
        packed = zlib.compress(content.line())
        return seal(packed, self.signer, wrapping_key, chain, after, **header, replaces=earlier), wrapping_key

    def open(self, shard: Shard) -> bytes:
        """The content of any shard but one of keys."""
        if shard.header.key not in self.by_id:
            raise damaged(shard.name, f"needs the key {shard.header.key}, whose keys shard is missing")
        return _opened(shard, self.by_id[shard.header.key])


def in_force(shards: Iterable[Shard]) -> list[Shard]:
    """The `keys` shards that no other replaces, oldest first. There are two if rotations crossed."""
    shards = sorted(shards, key=lambda shard: (shard.header.at, shard.hash))
    replaced = {id for shard in shards for id in shard.header.replaces}
    return [shard for shard in shards if shard.header.key not in replaced] or shards[-1:]


def unlock(shards: Sequence[Shard], passphrase: str | None, *, insist: bool = False) -> Keys:
    """Open the keys from the keychain, or else with the passphrase, and then keep them in the keychain.

    With `insist`, a passphrase must be right even if the keychain makes it needless.
    """
    latest = in_force(shards)
    # The keychain still opens a replaced key, and its passphrase can still sign.
    if any(latest[-1].header.key in shard.header.replaces for shard in shards):
        advice = "An old passphrase may have leaked. Run: teamlore snapshot rotate --fresh"
        raise damaged(latest[-1].name, "is among keys that replace each other", advice)
    found = {shard.hash: key for shard in latest if (key := _from_keychain(shard))}
    if passphrase and (insist or len(found) < len(latest)):
        derived = {s.hash: key for s in latest if (key := _from_passphrase(s, passphrase))}
        if not derived:
            raise _wrong(passphrase, [shard for shard in shards if shard not in latest], latest[-1])
        for shard in latest:
            if shard.hash in derived and shard.hash not in found:
                remember(shard, derived[shard.hash])
        found |= derived
    if locked := [shard for shard in latest if shard.hash not in found]:
        raise _needed(locked[-1], crossed=len(latest) > 1)
    parts = [_unwrapped(shard, found[shard.hash]) for shard in latest]
    by_id = {id: key for part in parts for id, key in part.keys.items()}
    return Keys(Signer(parts[-1].signing_key), by_id, latest[-1].header.key, parts[-1].messages)


def opens_any(shards: Sequence[Shard], passphrase: str) -> bool:
    """Whether it is the passphrase of one of the latest few."""
    latest = sorted(shards, key=lambda shard: shard.header.at)[-5:]
    return any(_from_passphrase(shard, passphrase) for shard in latest)


def remember(shard: Shard, wrapping_key: bytes) -> bool:
    """Whether the keychain now opens it. The passphrase itself is kept nowhere."""
    return keep_secret(_entry(shard), wrapping_key)


def forget(shards: Iterable[Shard]) -> None:
    """Take what opens them out of the keychain."""
    for shard in shards:
        drop_secret(_entry(shard))


def _entry(shard: Shard) -> str:
    return f"snapshots/{address_of(shard.header.owner)}/{shard.header.key}"


def _from_keychain(shard: Shard) -> bytes | None:
    key = recall_secret(_entry(shard))
    return key if key and shard.opens_with(key) else None


def _from_passphrase(shard: Shard, passphrase: str) -> bytes | None:
    kdf = shard.header.kdf
    assert kdf is not None
    if any(getattr(kdf, name) > most for name, most in _CEILING.items()):
        raise damaged(shard.name, "asks for more key-derivation work than Teamlore will do")
    keys = (_derived(reading, kdf) for reading in readings(passphrase))
    return next(filter(shard.opens_with, keys), None)


def _derived(passphrase: str, kdf: Kdf) -> bytes:
    secret = normalised(passphrase).encode("utf-8", "surrogatepass")
    return hash_secret_raw(secret, kdf.salt, kdf.passes, kdf.memory_kib, kdf.lanes, 32, Type.ID)


def _opened(shard: Shard, wrapping_key: bytes) -> bytes:
    try:
        return shard.open(wrapping_key)
    except BadShardError as error:
        raise damaged(shard.name, str(error)) from None


def _unwrapped(shard: Shard, wrapping_key: bytes) -> _Wrapped:
    try:
        wrapped = _Wrapped.model_validate_json(_opened(shard, wrapping_key))
        if shard.header.key in wrapped.keys and Signer(wrapped.signing_key).owner == shard.header.owner:
            return wrapped
    except (ValidationError, ValueError):
        pass
    raise damaged(shard.name, "does not hold the keys that it should")


def _when(shard: Shard) -> str:
    return when(to_datetime(shard.header.at))


def _wrong(passphrase: str, replaced: Sequence[Shard], latest: Shard) -> TeamloreError:
    why = "The passphrase is wrong. Check each word, and its place, against the recovery sheet."
    if opens_any(replaced, passphrase):
        why = f"That passphrase is wrong now: it was replaced. Use the one that was made on {_when(latest)}."
    return TeamloreError(ErrorCode.UNAUTHENTICATED, why, {"reason": "wrongPassphrase"})


def _needed(shard: Shard, *, crossed: bool) -> TeamloreError:
    why = "Two machines rotated at once, so both passphrases are needed. " if crossed else ""
    what = "both, one on each line" if crossed else "it"
    return TeamloreError(
        ErrorCode.UNAUTHENTICATED,
        f"{why}The keychain does not have the key for the passphrase that was made on {_when(shard)}. "
        f"Set TEAMLORE_PASSPHRASE to {what}, or run the command in a terminal and type it.",
        {"reason": "passphraseNeeded"},
    )
