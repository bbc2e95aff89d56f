"""`Snapshots`: what people do about one workspace's snapshots."""

from teamlore.access.callers import Identity
from teamlore.contract.snapshots import (
    RecoverySheet,
    SnapshotCheck,
    SnapshotPull,
    SnapshotPush,
    SnapshotStatus,
)
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.snapshots import bookkeeping, keying, pulling, pushing
from teamlore.snapshots.backends.destinations import destination_of
from teamlore.snapshots.following import checked_head
from teamlore.snapshots.link import Link, Owner, linked
from teamlore.snapshots.pulling import Source
from teamlore.snapshots.sending import follow_up
from teamlore.snapshots.signing import checked_address
from teamlore.snapshots.standing import allowance_used, status_of


class Snapshots:
    """One workspace's snapshots, for its administrator.

    Keys come from the keychain, or else from `passphrase` or TEAMLORE_PASSPHRASE. With none of them, a call
    that needs them is UNAUTHENTICATED, and `details["reason"]` is `passphraseNeeded`.
    """

    def __init__(self, installation: Installation, identity: Identity) -> None:
        self._owner = Owner(installation, identity)
        self._settings = installation.settings

    def init(
        self, destination: str, *, passphrase: str | None = None, messages: bool = False
    ) -> RecoverySheet:
        """Begin a history in a folder or on `arweave`, which is permanent. Nothing is sent before a push."""
        return keying.init(
            self._owner, destination_of(destination), self._given(passphrase), messages=messages
        )

    def push(self, *, passphrase: str | None = None) -> SnapshotPush:
        """Send what has changed. What a failure leaves unsent stays queued."""
        with linked(self._owner, passphrase) as link:
            return pushing.push(link)

    def compact(self, *, passphrase: str | None = None) -> SnapshotPush:
        """Push a full snapshot, so that a restore can skip all that came before."""
        with linked(self._owner, passphrase) as link:
            return pushing.push(link, compact=True)

    def pull(self, *, passphrase: str | None = None, head: str | None = None) -> SnapshotPull:
        """Take in what other machines pushed: all of it, or nothing."""
        head = checked_head(head) if head else None
        with linked(self._owner, passphrase) as link:
            return pulling.pull(link, head)

    def restore(
        self,
        destination: str,
        address: str,
        *,
        passphrase: str | None = None,
        head: str | None = None,
        merge: bool = False,
        salvage: bool = False,
    ) -> SnapshotPull:
        """Fill the workspace from a history, and follow that from then on.

        `merge` allows a workspace that has records. `salvage` takes what is whole of a damaged history.
        """
        where = _source(destination, address, head)
        return pulling.restore(self._owner, where, self._given(passphrase), joining=merge, salvage=salvage)

    def verify(
        self,
        destination: str | None = None,
        address: str | None = None,
        *,
        passphrase: str | None = None,
        head: str | None = None,
    ) -> SnapshotCheck:
        """Read every shard of the workspace's history, or of another, and raise if any is wrong."""
        if destination is None or address is None:
            history = self._owner.history()
            destination, address = destination or history.destination, address or history.address
        return pulling.verify(self._owner, _source(destination, address, head), self._given(passphrase))

    def rotate(
        self,
        *,
        passphrase: str | None = None,
        new_passphrase: str | None = None,
        fresh: bool = False,
        destination: str | None = None,
        messages: bool | None = None,
    ) -> RecoverySheet:
        """A new passphrase and workspace key, which the next push publishes.

        `fresh` begins a new history at a new address instead, without what was forgotten. Only that can
        change where snapshots go, or whether they hold messages.
        """
        new_passphrase = new_passphrase or self._settings.new_passphrase
        if fresh:
            destination = None if destination is None else destination_of(destination)
            return keying.start_afresh(self._owner, passphrase, new_passphrase, destination, messages)
        if destination is not None or messages is not None:
            raise TeamloreError(ErrorCode.VALIDATION, "Only a new history can change that. Add --fresh.")
        with linked(self._owner, passphrase) as link:
            return keying.rotate(link, new_passphrase)

    def stop(self) -> SnapshotStatus:
        """Push nothing more from this store. What was pushed stays, and a restore takes it up again."""
        with self._owner.writing() as context:
            bookkeeping.history_of(context)
            bookkeeping.change(context, ended=True, problem=None)
            return status_of(context)

    def status(self, *, offline: bool = False) -> SnapshotStatus:
        """Unless `offline`, it also asks Turbo what has become final, and what is left of the allowance."""
        with self._owner.reading() as context:
            status, history = status_of(context), bookkeeping.find_history(context)
        if offline or not (history and status.wallet):
            return status
        with self._owner.backend(history.destination, history.address) as backend:
            follow_up(Link(self._owner, history, backend, None), None)
            allowance = backend.allowance(status.wallet)
        with self._owner.reading() as context:
            status = status_of(context)
        status.allowance = allowance_used(status, allowance) if allowance else None
        return status

    def _given(self, passphrase: str | None) -> str | None:
        return passphrase or self._settings.passphrase


def _source(destination: str, address: str, head: str | None) -> Source:
    address = checked_address(address)
    return Source(destination_of(destination, address), address, checked_head(head) if head else None)
