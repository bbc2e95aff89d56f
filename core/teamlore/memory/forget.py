"""Erasing records. A tombstone stays; the content goes, with all that could confirm a guess at it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import delete, select, update

from teamlore.access.context import WriteContext
from teamlore.access.roles import may_change
from teamlore.contract.requests import ForgetRequest
from teamlore.contract.results import ForgetResult
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.memory import disputes, stored
from teamlore.memory.disputes import Dispute
from teamlore.memory.fitting import ROOM, take
from teamlore.memory.quotations import FORGOTTEN, quotable, without
from teamlore.memory.receipts import Receipt
from teamlore.memory.reconcile import reconcile, set_conflict
from teamlore.memory.redaction import Redactor
from teamlore.memory.stored import Stored
from teamlore.memory.versioning import Writer
from teamlore.store import tables
from teamlore.store.database import batches, mark_for_scrub
from teamlore.store.events import EventKind

UNSCRUBBED = (
    "The content is gone from every reply, but the store was too busy or too full to clear it from its "
    "files. That is tried again whenever the store is opened; teamlore doctor confirms it."
)
_SAME_TEXT = stored.VERSIONS.where(tables.contents.c.duplicate_key.in_(stored.KEYS), stored.CURRENT).order_by(
    tables.contents.c.duplicate_key, tables.contents.c.version_pk
)


def forget(context: WriteContext, request: ForgetRequest) -> ForgetResult:
    """Erase one record, or those in a topic that the caller may change."""
    receipt = Receipt(context, "forget", request, ignoring=["reason"])
    if earlier := receipt.earlier_outcome():
        return _result(earlier, [], replayed=True)

    notes: list[str] = []
    if request.record_id:
        targets = [_own_record(context, request.record_id)]
    else:
        targets = _own_in_topic(context, request, notes)
    replayed = bool(targets) and targets[0].content is None
    erased = [] if replayed else [v for h in stored.histories(context, _pks(targets)).values() for v in h]
    retired = erase(context, targets, erased, request.reason) if erased else []

    copies = stored.load_keyed(context, _SAME_TEXT, (v.duplicate_key for v in targets if v.duplicate_key))
    if copies:
        examples = ", ".join(version.record_id for version in copies[:5])
        notes.append(f"Other records still hold the same text ({len(copies)} in all): {examples}.")
    outcome = {"records": [v.record_id for v in targets], "versions": len(erased), "retired": retired}
    receipt.keep(outcome)
    return _result(outcome, notes, replayed=replayed)


def _pks(versions: Iterable[Stored]) -> list[int]:
    return [version.record_pk for version in versions]


def _own_record(context: WriteContext, record_id: str) -> Stored:
    target = stored.head(context, record_id)
    if not may_change(context.caller, target.record_author_id):
        raise TeamloreError(
            ErrorCode.ACCESS_DENIED,
            f"Only its author or a person may forget {record_id}. "
            "If it is wrong, write your own record with an updates link to it.",
            {"recordId": record_id},
        )
    return target


def _own_in_topic(context: WriteContext, request: ForgetRequest, notes: list[str]) -> list[Stored]:
    found = stored.load(context, stored.VERSIONS.where(*stored.selection(context, topic=request.topic)))
    # Unlike a read, this does not reach from a project into the global records.
    project = stored.project_filter(request.project)
    inside = [version for version in found if project in (None, version.said.project_key)]
    targets = [version for version in inside if may_change(context.caller, version.record_author_id)]
    if not found:
        notes.append("No record has that topic, so nothing was forgotten.")
    if len(inside) < len(found):
        notes.append(f"Records of that topic outside the project were kept: {len(found) - len(inside)}.")
    if len(targets) < len(inside):
        notes.append(f"Other authors' records in that topic were kept: {len(inside) - len(targets)}.")
    return sorted(targets, key=lambda version: version.position)


def erase(
    context: WriteContext, targets: Sequence[Stored], erased: Sequence[Stored], reason: str | None
) -> list[str]:
    """`erased` is every version of the targets. Returns the ids of the conflicts that it retired."""
    connection = context.connection
    if reason:
        reason = without(Redactor().clean(reason), quotable(erased))
    tombstone = {"forgotten_at": context.now, "forgotten_by": context.caller.id, "forget_reason": reason}
    for pks in batches(_pks(targets)):
        connection.execute(update(tables.records).where(tables.records.c.pk.in_(pks)).values(tombstone))
        # Terms, vectors, links and the other finding aids go with the content, by cascade.
        versions = select(tables.versions.c.pk).where(tables.versions.c.record_pk.in_(pks))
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

    writer = Writer(context)
    for target in targets:
        context.log(EventKind.RECORD_FORGOTTEN, target.record_id)
        writer.touch(target.slot, target.content)
    touched = set(reconcile(context, writer.touched_slots()))
    in_slot: dict[bytes | None, set[int]] = defaultdict(set)
    histories: dict[int, list[Stored]] = defaultdict(list)
    for version in erased:
        histories[version.record_pk].append(version)
        if version.slot:
            in_slot[version.slot].add(version.record_pk)
    involved = disputes.in_slots(context, [slot for slot in in_slot if slot])
    for dispute in involved:
        # A rationale can quote any version of any record on its fact, not only those that were its sides.
        _erase_traces(
            context, dispute, [version for pk in in_slot[dispute.slot] for version in histories[pk]]
        )
    return [dispute.id for dispute in involved if dispute.id in touched and dispute.status == "retired"]


def _erase_traces(context: WriteContext, dispute: Dispute, erased: Sequence[Stored]) -> None:
    """Cut the forgotten words out of the conflict's rationales. With its last side, they go whole."""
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


def _result(outcome: dict[str, Any], notes: list[str], *, replayed: bool) -> ForgetResult:
    ids = take(outcome["records"], ROOM * 2 // 3)
    if len(ids) < len(outcome["records"]):
        notes.append(f"Only the first {len(ids)} ids are listed; inspect with includeDeleted lists them all.")
    retired = take(outcome["retired"], ROOM // 3)
    if len(retired) < len(outcome["retired"]):
        notes.append("Not every retired conflict is listed; inspect with conflictStatus retired for them.")
    return ForgetResult(
        deleted_record_ids=ids,
        deleted_records=len(outcome["records"]),
        deleted_versions=outcome["versions"],
        retired_conflicts=retired,
        replayed=replayed,
        notes=notes,
    )
