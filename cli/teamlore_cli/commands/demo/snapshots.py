"""The end of `teamlore demo`: the workspace is pushed to a folder, and restored into an empty store."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import keyring
from keyring.backends import null

from teamlore import ErrorCode, SnapshotPull, SnapshotPush, Snapshots, TeamloreError
from teamlore.access.identities import local_identity
from teamlore.contract.base import Result
from teamlore.contract.requests import ExportRequest
from teamlore.installation import Installation
from teamlore.local import LocalStore
from teamlore.settings import Settings
from teamlore.times import system_clock
from teamlore_cli.commands.demo.rewards import Speak


class RoundTrip(Result):
    """`equal` says whether the two stores' exports are."""

    push: SnapshotPush
    restore: SnapshotPull
    equal: bool


def round_trip(settings: Settings, speak: Speak) -> RoundTrip:
    """From here on, this process has no keychain, so that the demo leaves nothing in the user's."""
    keyring.set_keyring(null.Keyring())  # type: ignore[no-untyped-call]
    with _opened(settings) as (snapshots, store):
        sheet = snapshots.init(str(settings.home / "snapshots"))
        push, before = snapshots.push(passphrase=sheet.passphrase), _export(store)
    speak(
        "person",
        "Pushes the workspace to a folder, encrypted under twelve words.",
        f"{push.shards} shards, {push.size:,} bytes",
    )
    with _opened(replace(settings, home=settings.home / "new-machine")) as (snapshots, store):
        restore = snapshots.restore(sheet.destination, sheet.address, passphrase=sheet.passphrase)
        after = _export(store)
    speak(
        "person",
        "Restores it into an empty store, with only the address and those words.",
        f"{restore.records} records, {restore.versions} versions",
    )
    if after != before:
        raise TeamloreError(ErrorCode.INTERNAL, "The restored store's export differs. Please report it.")
    speak("person", "Compares the two stores' exports.", "equal, in every version, author and decision")
    return RoundTrip(push=push, restore=restore, equal=after == before)


def _export(store: LocalStore) -> dict[str, Any]:
    return store.export_all(ExportRequest.parse({})).to_dict()


@contextmanager
def _opened(settings: Settings) -> Iterator[tuple[Snapshots, LocalStore]]:
    """Not `Admin`, which would add the user's own settings."""
    with closing(Installation(settings)) as installation:
        identity = local_identity(installation.database, settings, system_clock)
        yield Snapshots(installation, identity), LocalStore(installation, identity)
