"""Beginning a history, giving it new keys, and leaving it for a new one."""

import zlib
from contextlib import suppress

from teamlore.access.context import Context
from teamlore.contract.snapshots import RecoverySheet
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.snapshots import bookkeeping, passphrases
from teamlore.snapshots.bookkeeping import History
from teamlore.snapshots.keys import Keys, forget, opens_any, remember, unlock
from teamlore.snapshots.link import Link, Owner, linked
from teamlore.snapshots.pulling import pull
from teamlore.snapshots.pushing import catch_up
from teamlore.snapshots.shards import Head, Shard, new_label, seal
from teamlore.snapshots.signing import wallet_of
from teamlore.times import to_datetime, to_micros

_NO_KEYCHAIN = (
    "This machine has no keychain. For later pushes and pulls, set TEAMLORE_PASSPHRASE to the passphrase."
)
_OLD_STILL_OPENS = (
    "The old passphrase still opens what was pushed before. "
    "Other machines need the new one before they push again."
)


def init(owner: Owner, destination: str, passphrase: str | None, *, messages: bool) -> RecoverySheet:
    """Nothing is sent yet, so nothing is published that the user has no sheet for."""
    with owner.reading() as context:
        _require_none(context)
    keys = _prepared(owner, destination, passphrase, messages=messages)
    return _begin(owner, destination, keys, passphrase, replacing=None)


def rotate(link: Link, new_passphrase: str | None) -> RecoverySheet:
    """A new workspace key and passphrase, which the next push publishes."""
    history = link.history
    if history.ended:
        raise TeamloreError(
            ErrorCode.STALE, "These snapshots have ended. Add --fresh to begin a new history."
        )
    phrase = _new_passphrase(history, new_passphrase)
    keys = catch_up(link, link.shelf()).rotated()
    with link.owner.writing() as context:
        ours = bookkeeping.claim_chain(context, history.address)
        if any(shard.header.key not in keys.by_id for shard in ours.keys_shards):
            raise TeamloreError(ErrorCode.STALE, "The keys were rotated meanwhile. Nothing more was changed.")
        shard, wrapping_key = keys.wrap(phrase, ours.chain, ours.own_head, context.now)
        kept = remember(shard, wrapping_key)
        bookkeeping.enqueue(context, [shard])
        sheet = _sheet(context, shard, None if new_passphrase else phrase, in_keychain=kept)
    sheet.notes.append(_OLD_STILL_OPENS)
    return sheet


def start_afresh(
    owner: Owner,
    passphrase: str | None,
    new_passphrase: str | None,
    destination: str | None,
    messages: bool | None,
) -> RecoverySheet:
    """A new history from what the store holds now.

    It is also the remedy for a damaged history or a lost passphrase, so the old one need not be readable.
    """
    old, notes = owner.history(), []
    if new_passphrase:
        _new_passphrase(old, new_passphrase)
    try:
        with linked(owner, passphrase) as link:
            pull(link)
    except TeamloreError as error:
        notes.append(f"What other machines pushed lately may be missing here. {error.message}")
    old = owner.history()
    messages = old.messages if messages is None else messages
    destination = destination or old.destination
    keys = _prepared(owner, destination, new_passphrase, messages=messages)
    # First, since an upload can hang, and an interruption after the beginning would lose the passphrase.
    if not (old.ended or _announce_end(owner, old, passphrase)):
        notes.append(
            "The old history could not be marked as ended, so stop other machines from pushing to it."
        )
    sheet = _begin(owner, destination, keys, new_passphrase, replacing=old)
    forget(old.keys_shards)
    sheet.notes += [
        *notes,
        f"The old passphrase still opens the shards at {old.address}. Once the first push is final, destroy "
        "it everywhere. Other machines join the new history with: teamlore snapshot restore --merge",
    ]
    return sheet


def _require_none(context: Context) -> None:
    if (history := bookkeeping.find_history(context)) and not history.ended:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The workspace {context.caller.workspace_name} already has snapshots, at {history.address}. "
            "For a new address or another destination, run: teamlore snapshot rotate --fresh",
        )


def _new_passphrase(history: History, given: str | None) -> str:
    if given and opens_any(history.keys_shards, given):
        raise TeamloreError(ErrorCode.VALIDATION, "The new passphrase has been used here. Choose another.")
    return passphrases.checked(given) if given else passphrases.generate()


def _prepared(owner: Owner, destination: str, passphrase: str | None, *, messages: bool) -> Keys:
    """The keys of a new history, once its passphrase and its destination have proved usable."""
    if passphrase:
        passphrases.checked(passphrase)
    keys = Keys.new(messages=messages)
    with owner.backend(destination, keys.signer.address) as backend:
        backend.prepare()
    return keys


def _begin(
    owner: Owner, destination: str, keys: Keys, passphrase: str | None, *, replacing: History | None
) -> RecoverySheet:
    phrase, chain = passphrase or passphrases.generate(), new_label()
    shard, wrapping_key = keys.wrap(phrase, chain, Head(), to_micros(owner.installation.clock()))
    kept = remember(shard, wrapping_key)
    with owner.writing() as context:
        if replacing:
            bookkeeping.history_of(context, replacing.address)
        else:
            _require_none(context)
        bookkeeping.begin(context, keys.signer.address, destination, chain, messages=keys.messages)
        bookkeeping.enqueue(context, [shard])
        return _sheet(context, shard, None if passphrase else phrase, in_keychain=kept)


def _announce_end(owner: Owner, old: History, passphrase: str | None) -> bool:
    """On a chain of its own, since the store's may have a queue that will now never be sent."""
    with suppress(TeamloreError), owner.backend(old.destination, old.address) as backend:
        keys = unlock(old.keys_shards, passphrase or owner.installation.settings.passphrase)
        header = {"kind": "end", "part": 1, "parts": 1, "at": to_micros(owner.installation.clock())}
        wrapping_key = keys.by_id[keys.current]
        shard = seal(
            zlib.compress(b""), keys.signer, wrapping_key, new_label(), Head(), key=keys.current, **header
        )
        backend.put(shard.name, shard.data, keys.signer)
        return True
    return False


def _sheet(context: Context, shard: Shard, passphrase: str | None, *, in_keychain: bool) -> RecoverySheet:
    history = bookkeeping.history_of(context)
    return RecoverySheet(
        address=history.address,
        passphrase=passphrase,
        destination=history.destination,
        workspace=context.caller.workspace_name,
        wallet=wallet_of(shard.header.owner),
        messages=history.messages,
        in_keychain=in_keychain,
        made_at=to_datetime(shard.header.at),
        notes=[] if in_keychain else [_NO_KEYCHAIN],
    )
