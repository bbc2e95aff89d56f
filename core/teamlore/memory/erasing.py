"""Erasing records. A tombstone stays; the content goes, with all that could confirm a guess at it."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import delete, select, update

from teamlore.access.context import WriteContext
from teamlore.memory import disputes
from teamlore.memory.disputes import Dispute
from teamlore.memory.edits import edit_slot
from teamlore.memory.quotations import FORGOTTEN, quotable, without
from teamlore.memory.reconcile import reconcile, set_conflict
from teamlore.memory.stored import Stored
from teamlore.memory.versioning import Writer
from teamlore.redaction import Redactor
from teamlore.store import tables
from teamlore.store.database import batches, mark_for_scrub
from teamlore.store.events import EventKind


def erase(
    context: WriteContext, targets: Sequence[Stored], erased: Sequence[Stored], reason: str | None
) -> list[str]:
    """`erased` is every version of the targets. Returns the ids of the conflicts that it retired."""
    if reason:
        reason = without(Redactor().clean(reason), quotable(erased))
    tombstone = {"forgotten_at": context.now, "forgotten_by": context.caller.id, "forget_reason": reason}
    for pks in batches([target.record_pk for target in targets]):
        these = update(tables.records).where(tables.records.c.pk.in_(pks))
        context.connection.execute(these.values(tombstone))
    for target in targets:
        context.log(EventKind.RECORD_FORGOTTEN, target.record_id)
    writer = Writer(context)
    erase_contents(context, writer, targets)
    touched = set(reconcile(context, writer.touched_slots()))
    involved = erase_traces(context, erased)
    return [dispute.id for dispute in involved if dispute.id in touched and dispute.status == "retired"]


def erase_contents(context: WriteContext, writer: Writer, targets: Sequence[Stored]) -> None:
    """Delete all that these records said. The caller marks and logs them, and reconciles."""
    connection = context.connection
    for pks in batches([target.record_pk for target in targets]):
        # Terms, vectors, links, suggestions and the other aids go with the content, by cascade.
        versions = select(tables.versions.c.pk).where(tables.versions.c.record_pk.in_(pks))
        kept = tables.index_segments.c
        inside = versions.where(tables.versions.c.pk > kept.after, tables.versions.c.pk <= kept.through)
        connection.execute(
            delete(tables.index_segments).where(kept.workspace_id == context.workspace_id, inside.exists())
        )
        connection.execute(delete(tables.contents).where(tables.contents.c.version_pk.in_(versions)))
        spoke_of = tables.receipt_records.c
        receipts = tables.receipts.c.pk.in_(select(spoke_of.receipt_pk).where(spoke_of.record_pk.in_(pks)))
        connection.execute(update(tables.receipts).where(receipts).values(fingerprint=None))
        connection.execute(delete(tables.block_sources).where(tables.block_sources.c.record_pk.in_(pks)))
    sourced = select(tables.block_sources).where(tables.block_sources.c.block_pk == tables.blocks.c.pk)
    connection.execute(
        delete(tables.blocks).where(tables.blocks.c.workspace_id == context.workspace_id, ~sourced.exists())
    )
    mark_for_scrub(connection)
    for target in targets:
        writer.touch(target.slot, target.content)
        if target.number > 1:
            writer.touch(edit_slot(context.workspace_id, target.record_id))


def erase_traces(context: WriteContext, erased: Sequence[Stored]) -> list[Dispute]:
    """Cut the erased versions' words out of rationales. Returns the conflicts that it looked at."""
    in_slot: dict[bytes | None, set[int]] = defaultdict(set)
    histories: dict[int, list[Stored]] = defaultdict(list)
    for version in erased:
        histories[version.record_pk].append(version)
        for slot in (version.slot, edit_slot(context.workspace_id, version.record_id)):
            in_slot[slot].add(version.record_pk)
    involved = disputes.in_slots(context, [slot for slot in in_slot if slot])
    for dispute in involved:
        # A rationale can quote any version of any record on its fact, not only those that were its sides.
        _cut(context, dispute, [version for pk in in_slot[dispute.slot] for version in histories[pk]])
    return involved


def _cut(context: WriteContext, dispute: Dispute, erased: Sequence[Stored]) -> None:
    """With the conflict's last side, its rationales go whole."""
    remaining = [stay.version for stay in dispute.stays if stay.version.content]
    if not remaining:
        set_conflict(context, dispute, slot=None)
    phrases = quotable(erased, remaining)
    for ruling in dispute.rulings:
        rationale = without(ruling.rationale, phrases) if remaining else FORGOTTEN
        if rationale != ruling.rationale:
            this = (tables.rulings.c.conflict_pk == dispute.pk, tables.rulings.c.id == ruling.id)
            context.connection.execute(
                update(tables.rulings).where(*this).values(rationale=rationale, salt=None)
            )
            context.log(EventKind.CONFLICT_REDACTED, dispute.id, {"ruling": ruling.id})
