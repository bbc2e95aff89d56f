"""What was forgotten since a backup is forgotten in its private copy, before any row reaches the store."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, insert, select, update

from teamlore.backups.sides import Sides
from teamlore.memory import stored
from teamlore.memory.erasing import erase
from teamlore.memory.expiry import log_expiries
from teamlore.memory.quotations import shorter_of
from teamlore.store.database import batches, inserted
from teamlore.store.events import VERSION_KINDS, EventKind
from teamlore.store.tables import conflicts, events, receipt_records, receipts, records, rulings, versions

_PARTLY_UNDONE = "A restore has since discarded records of this import. Send those again under a new key."


def keep_forgotten(sides: Sides, workspace_id: str) -> int:
    """Returns how many records were forgotten since the backup. The copy must have the store's members."""
    inside = records.c.workspace_id == workspace_id
    forgotten = select(records).where(inside, records.c.forgotten_at.is_not(None)).order_by(records.c.pk)
    stones = sides.live.execute(forgotten).all()
    held = _records_in_copy(sides, workspace_id, [stone.id for stone in stones])
    since = {s.id: s for s in stones if s.id not in held or held[s.id].forgotten_at is None}
    if buried := {stone.id for stone in stones}:
        # The erasure logs the forgetting of the records that the backup holds. A tombstone that it holds
        # can have gained versions since, by an import or a pull.
        logged = sides.events_since(
            workspace_id, events.c.kind.in_([*VERSION_KINDS, EventKind.RECORD_FORGOTTEN])
        )
        theirs = (event for event in logged if event.subject_id in buried)
        sides.append(workspace_id, [e for e in theirs if e.kind in VERSION_KINDS or e.subject_id not in held])
    _take_cut_rationales(sides, workspace_id)
    _erase(sides, workspace_id, (stone for stone in since.values() if stone.id in held))

    # Keys mean nothing outside their store, so these lead from the store's to the copy's.
    record_pks: dict[int, int] = {}
    for stone in stones:
        if stone.id not in held:
            record_pks[stone.pk] = inserted(sides.copy, insert(records), _without_key(stone))
            continue
        record_pks[stone.pk] = pk = held[stone.id].pk
        if stone.id in since:
            sides.copy.execute(update(records).where(records.c.pk == pk), _without_key(stone))
    _take_receipts(sides, workspace_id, record_pks, _take_versions(sides, record_pks))
    return len(since)


def _records_in_copy(sides: Sides, workspace_id: str, ids: list[str]) -> dict[str, Row[Any]]:
    found = select(records).where(records.c.workspace_id == workspace_id)
    return {
        row.id: row
        for some in batches(ids)
        for row in sides.copy.execute(found.where(records.c.id.in_(some)))
    }


def _without_key(row: Row[Any]) -> dict[str, Any]:
    return {name: value for name, value in row._mapping.items() if name != "pk"}


def _erase(sides: Sides, workspace_id: str, stones: Iterable[Row[Any]]) -> None:
    by_actor: dict[str | None, list[str]] = defaultdict(list)
    for stone in stones:
        by_actor[stone.forgotten_by].append(stone.id)
    for actor_id, ids in by_actor.items():
        with sides.writing(workspace_id, actor_id) as context:
            log_expiries(context)
            targets = stored.all_heads(context, ids)
            histories = stored.histories(context, [target.record_pk for target in targets])
            erase(context, targets, [version for history in histories.values() for version in history], None)


def _take_cut_rationales(sides: Sides, workspace_id: str) -> None:
    """A rationale can quote words that a record took only after the backup, which the copy cannot know."""
    found = (
        select(rulings, conflicts.c.id.label("conflict_id"))
        .join_from(rulings, conflicts)
        .where(conflicts.c.workspace_id == workspace_id)
    )
    with sides.writing(workspace_id) as context:
        for cut in sides.live.execute(found.where(rulings.c.salt.is_(None))).all():
            same = found.where(conflicts.c.id == cut.conflict_id, rulings.c.id == cut.id)
            old = sides.copy.execute(same).first()
            if old is None or (rationale := shorter_of(old.rationale, cut.rationale)) == old.rationale:
                continue
            this = (rulings.c.conflict_pk == old.conflict_pk, rulings.c.id == old.id)
            sides.copy.execute(update(rulings).where(*this).values(rationale=rationale, salt=None))
            context.log(EventKind.CONFLICT_REDACTED, cut.conflict_id, {"ruling": cut.id})


def _take_versions(sides: Sides, record_pks: Mapping[int, int]) -> dict[int, int]:
    """Give tombstones the versions that the copy lacks. Returns the copy's key for each of the store's."""
    version_pks = {}
    for some in batches(list(record_pks)):
        in_copy = select(versions).where(versions.c.record_pk.in_([record_pks[pk] for pk in some]))
        held = {(version.record_pk, version.id): version.pk for version in sides.copy.execute(in_copy)}
        for version in sides.live.execute(select(versions).where(versions.c.record_pk.in_(some))).all():
            record_pk = record_pks[version.record_pk]
            version_pks[version.pk] = held.get((record_pk, version.id)) or inserted(
                sides.copy, insert(versions), {**_without_key(version), "record_pk": record_pk}
            )
        in_order = in_copy.order_by(
            versions.c.record_pk, versions.c.number, versions.c.stored_at, versions.c.id
        )
        for version, later in pairwise(sides.copy.execute(in_order).all()):
            if version.record_pk == later.record_pk and version.replaced_at is None:
                this = versions.c.pk == version.pk
                sides.copy.execute(update(versions).where(this).values(replaced_at=later.stored_at))
    return version_pks


def _take_receipts(
    sides: Sides, workspace_id: str, record_pks: Mapping[int, int], version_pks: Mapping[int, int]
) -> None:
    """Keep the keys whose retry would write a forgotten record again, or forget a topic a second time."""
    inside = receipts.c.workspace_id == workspace_id
    spoke_of: dict[int, list[int]] = defaultdict(list)
    for some in batches(list(record_pks)):
        for link in sides.live.execute(select(receipt_records).where(receipt_records.c.record_pk.in_(some))):
            spoke_of[link.receipt_pk].append(record_pks[link.record_pk])
    forgets = sides.live.scalars(select(receipts.c.pk).where(inside, receipts.c.operation == "forget")).all()
    writes = select(receipts).where(receipts.c.operation.in_(["add", "import", "forget"]))
    for some in batches([*spoke_of, *forgets]):
        ours = sides.live.execute(writes.where(receipts.c.pk.in_(some))).all()
        keys = receipts.c.key_digest.in_([receipt.key_digest for receipt in ours])
        held = set(sides.copy.scalars(select(receipts.c.key_digest).where(inside, keys)))
        for receipt in (receipt for receipt in ours if receipt.key_digest not in held):
            outcome = json.loads(receipt.outcome)
            if receipt.operation == "add":
                outcome["version"] = version_pks[outcome["version"]]
            elif receipt.operation == "import":
                left = _records_in_copy(sides, workspace_id, outcome["record_ids"])
                if len(left) < len(outcome["record_ids"]):
                    outcome["record_ids"] = [id for id in outcome["record_ids"] if id in left]
                    outcome["warnings"].append(_PARTLY_UNDONE)
            pk = inserted(
                sides.copy, insert(receipts), {**_without_key(receipt), "outcome": json.dumps(outcome)}
            )
            if links := [{"receipt_pk": pk, "record_pk": key} for key in spoke_of.get(receipt.pk, ())]:
                sides.copy.execute(insert(receipt_records), links)
