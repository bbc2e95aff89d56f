"""Reading a history: into the workspace that follows it, into a new one, or only to check it."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from teamlore.access.context import Context, WriteContext
from teamlore.contract.snapshots import SnapshotChain, SnapshotCheck, SnapshotPull
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.memory.forget import UNSCRUBBED
from teamlore.snapshots import bookkeeping
from teamlore.snapshots.arrivals import Arrivals
from teamlore.snapshots.following import Followed, follow, keys_shards, require_head, require_listed
from teamlore.snapshots.keys import in_force, unlock
from teamlore.snapshots.link import Link, Owner
from teamlore.snapshots.merging import merge
from teamlore.snapshots.shards import Head, Place, Shard, new_label
from teamlore.snapshots.shelf import Shelf
from teamlore.store.tables import records

_ENDED = (
    "This history has ended: another machine moved the workspace to a new address, and nothing more can be "
    "pushed here. Ask for the new recovery sheet, then run: teamlore snapshot restore --merge"
)
_CROSSED = "Two machines rotated at once, so a restore needs both passphrases. Rotate again to have one."
_UNFINISHED = "Another machine's push has not finished. A later pull takes it."
_SALVAGED = (
    "Only what is whole was restored, and this workspace does not follow that history. "
    "Begin a new one with: teamlore snapshot init"
)


@dataclass(frozen=True)
class Source:
    """A history to restore or check, and what the user knows of it."""

    destination: str
    address: str
    head: str | None = None


def pull(link: Link, head: str | None = None) -> SnapshotPull:
    """Take in other stores' whole pushes, in one transaction."""
    shelf = link.shelf()
    # Read after the listing, so that what another process pushed from this store is not taken for news.
    history = link.owner.history()
    found = keys_shards(shelf)
    followed = follow(shelf, unlock(found, link.passphrase), history.heads)
    _require(shelf, followed.faults, followed, link.history.listed, head)
    arrivals = Arrivals(followed.pushes)
    with link.owner.writing() as context:
        result = _take(context, shelf, followed, arrivals, history.messages)
        _note_progress(context, shelf, followed, found)
    result.notes += [*([_UNFINISHED] if followed.unfinished else []), *_notes(shelf, followed, found)]
    return _scrubbed(link.owner, result)


def restore(
    owner: Owner, source: Source, passphrase: str | None, *, joining: bool, salvage: bool
) -> SnapshotPull:
    """Take in a whole history, and follow it from then on. `joining` allows a workspace that has records."""
    with owner.reading() as context:
        _require_room(context, source, joining=joining)
        listed = bookkeeping.listed_anywhere(context, source.address, source.destination)
    with owner.backend(source.destination, source.address) as backend:
        shelf = Shelf(backend, source.address)
        found = keys_shards(shelf)
        keys = unlock(found, passphrase, insist=True)
        followed = follow(shelf, keys, {})
        faults = [*followed.faults, *followed.unfinished]
        _require(shelf, [] if salvage else faults, followed, {} if salvage else listed, source.head)
    arrivals = Arrivals(followed.pushes)
    with owner.writing() as context:
        had_records = _require_room(context, source, joining=joining)
        result = _take(context, shelf, followed, arrivals, keys.messages)
        # A full snapshot spares the walk to the keys, which were read all the same.
        result.shards += sum(s.header.seq <= followed.covered.get(s.header.chain, Head()).seq for s in found)
        if faults:
            result.notes += [
                *dict.fromkeys(f"Left out: {f.details['shard']} and what follows it." for f in faults)
            ]
            result.notes.append(_SALVAGED)
        else:
            _begin_following(context, source, keys.messages, had_records=had_records)
            _note_progress(context, shelf, followed, found)
            result.notes += _notes(shelf, followed, found)
    return _scrubbed(owner, result)


def _begin_following(context: WriteContext, source: Source, messages: bool, *, had_records: bool) -> None:
    ours = bookkeeping.find_history(context)
    if ours and ours.address == source.address:
        bookkeeping.change(context, destination=source.destination, ended=False)
    else:
        bookkeeping.begin(context, source.address, source.destination, new_label(), messages=messages)
        bookkeeping.change(context, sealed_event=None if had_records else 0)


def verify(owner: Owner, source: Source, passphrase: str | None) -> SnapshotCheck:
    """Download, verify, decrypt and read every shard, even those that a restore would skip."""
    with owner.reading() as context:
        listed = bookkeeping.listed_anywhere(context, source.address, source.destination)
    with owner.backend(source.destination, source.address) as backend:
        shelf = Shelf(backend, source.address)
        found = keys_shards(shelf)
        keys = unlock(found, passphrase, insist=True)
        needed = follow(shelf, keys, {})
        _require(shelf, [*needed.faults, *needed.unfinished], needed, listed, source.head)
        whole = follow(shelf, keys, {}, skipping=False)
    for fault in whole.faults:
        raise TeamloreError(
            fault.code,
            f"The shard {fault.details['shard']} is missing or changed. A restore still works, because a "
            "later full snapshot covers it. For a history with no gap: teamlore snapshot rotate --fresh",
            {**fault.details, "restorable": True},
        )
    Arrivals(whole.pushes)
    return SnapshotCheck(
        address=source.address,
        shards=whole.shards,
        size=sum(len(shard.data) for shard in shelf.shards.values()),
        chains=chains_of(whole.heads),
        notes=_notes(shelf, whole, found),
    )


def chains_of(heads: Mapping[str, Head]) -> list[SnapshotChain]:
    return [
        SnapshotChain(chain=chain, shards=head.seq, head=head.hash) for chain, head in sorted(heads.items())
    ]


def _require(
    shelf: Shelf, faults: list[TeamloreError], followed: Followed, listed: Mapping[str, int], head: str | None
) -> None:
    if faults:
        raise faults[0]
    require_listed(shelf, listed, followed.covered)
    if head:
        require_head(shelf, followed, head)


def _require_room(context: Context, source: Source, *, joining: bool) -> bool:
    """Whether the workspace has records, which would be published to the history if it joined."""
    name, ours = context.caller.workspace_name, bookkeeping.find_history(context)
    any_record = select(records.c.pk).filter_by(workspace_id=context.workspace_id).limit(1)
    has_records = context.connection.scalar(any_record) is not None
    if ours and ours.address == source.address:
        return has_records
    if not joining and (has_records or (ours and not ours.ended)):
        what = "has records" if has_records else "has snapshots of its own"
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The workspace {name} {what}. Restore into a new one with --workspace NAME, or add --merge to "
            "join the two, which sends this one's records to that history at the next push.",
        )
    return has_records


def _take(
    context: WriteContext, shelf: Shelf, followed: Followed, arrivals: Arrivals, messages: bool
) -> SnapshotPull:
    merged = merge(context, arrivals, messages=messages)
    return SnapshotPull(
        address=shelf.address,
        workspace=context.caller.workspace_name,
        shards=followed.shards,
        records=merged.records,
        versions=merged.versions,
        forgotten=merged.forgotten,
        open_conflicts=merged.open_conflicts,
        notes=merged.notes,
    )


def _note_progress(context: WriteContext, shelf: Shelf, followed: Followed, found: list[Shard]) -> None:
    ours = bookkeeping.history_of(context, shelf.address)
    if followed.heads.get(ours.chain, Head()).seq > ours.own_head.seq:
        bookkeeping.claim_chain(context, shelf.address, taken=ours.chain)
    bookkeeping.keep_keys(context, found)
    bookkeeping.advance(context, followed.heads)
    listed = {chain: head.seq for chain, head in followed.heads.items() if Place(chain, head.seq) in shelf}
    bookkeeping.note_listed(context, dict.fromkeys(followed.covered, 0) | listed)
    # With a queue, the problem is a push's, which a pull does not cure.
    if not bookkeeping.has_queue(context):
        bookkeeping.change(context, problem=None)
    bookkeeping.change(context, pulled_at=context.now, **({"ended": True} if followed.ended else {}))


def _notes(shelf: Shelf, followed: Followed, found: list[Shard]) -> list[str]:
    notes = [_ENDED] if followed.ended else []
    if len(in_force(found)) > 1:
        notes.append(_CROSSED)
    if doubtful := sorted(shelf.unfetched - shelf.shards.keys()):
        notes.append(
            f"A gateway lists shards that none would give, such as {doubtful[0]}. "
            "If they are real, the latest pushes are missing here: pull again later."
        )
    if shelf.ignored:
        notes.append(f"Items that were ignored, because this address did not sign them: {shelf.ignored}.")
    return notes


def _scrubbed(owner: Owner, result: SnapshotPull) -> SnapshotPull:
    if not owner.installation.database.scrub():
        result.notes.append(UNSCRUBBED)
    return result
